// Lists the nodes of a big page, but not the children of long lists that are out of view.
// It returns the nodes, and as JSON a description of each. For any other page it returns null.
({styles, text, selector, bigPage}) => {
  const LONG_LIST = 50, ENDS = 2, MAX_FOUND = 20;
  const ATTRIBUTES = ["type", "placeholder", "data-testid"];
  const size = document.getElementsByTagName("*").length;
  if (size <= bigPage) return null;
  const nodes = [], entries = [];
  let hasSkipped = false;

  const folded = words => words.replace(/\s+/g, " ").trim().toLowerCase();
  const wanted = folded(text);
  const selected = new Set();
  for (let node of [...(selector ? document.querySelectorAll(selector) : [])].slice(0, MAX_FOUND)) {
    for (; node; node = node.parentNode) selected.add(node);
  }

  function found(rows) {
    if (!wanted) return [];
    const ids = row => [row, ...row.querySelectorAll("[data-testid]")].map(e => e.dataset?.testid);
    const shown = rows.map(row => folded([row.textContent, row.ariaLabel, ...ids(row)].join(" ")));
    // A shorter text is the closer match.
    return [...shown.keys()]
      .filter(index => shown[index].includes(wanted))
      .sort((one, other) => shown[one].length - shown[other].length)
      .slice(0, MAX_FOUND)
      .map(index => rows[index]);
  }

  function isInView(row) {
    const box = row.getBoundingClientRect();
    if (!box.width && !box.height) return getComputedStyle(row).display == "contents";
    return box.bottom > 0 && box.top < innerHeight && box.right > 0 && box.left < innerWidth;
  }

  function addGap(parent) {
    entries.push({parent});
  }

  function addChildren(element, parent) {
    const assigned = element.assignedNodes?.() ?? [];
    const children = assigned.length ? assigned : [...(element.shadowRoot ?? element).childNodes];
    const rows = children.filter(child => child instanceof Element);
    if (rows.length <= LONG_LIST || element.matches("select")) {
      children.forEach(child => add(child, parent));
      return;
    }
    const kept = new Set([...rows.slice(0, ENDS), ...rows.slice(-ENDS), ...found(rows)]);
    let isSkipping = false;
    for (const child of children) {
      if (child instanceof Element) {
        const wasSkipping = isSkipping;
        isSkipping = !(kept.has(child) || selected.has(child) || isInView(child));
        hasSkipped ||= isSkipping;
        if (isSkipping && !wasSkipping) addGap(parent);
      }
      if (!isSkipping) add(child, parent);
    }
  }

  function add(node, parent) {
    const isText = node instanceof Text;
    if (!(isText || node instanceof Element)) return;
    const owner = isText ? node.assignedSlot ?? node.parentElement ?? node.parentNode.host : node;
    const style = getComputedStyle(owner);
    if (style.display == "none") return;
    const range = new Range();
    if (isText) range.selectNode(node);
    const box = (isText ? range : node).getBoundingClientRect();
    // A script sees into neither another document nor a closed shadow root.
    const isOpaque = !isText && (node.matches("iframe, frame, webview, embed")
      || (node.localName.includes("-") && !node.shadowRoot && !node.hasChildNodes()));
    const index = entries.push({
      parent,
      node: nodes.push(node) - 1,
      type: node.nodeType,
      name: isOpaque ? "DIV" : node.nodeName,
      value: node.nodeValue ?? "",
      attributes: isText ? [] : ATTRIBUTES.flatMap(name => [name, node.getAttribute(name) ?? ""]),
      box: [box.x, box.y, box.width, box.height].map(length => length * devicePixelRatio),
      styles: styles.map(name => style.getPropertyValue(name)),
    }) - 1;
    if (isOpaque) addGap(index);
    else if (!isText) addChildren(node, index);
  }

  add(document.documentElement, -1);
  return hasSkipped ? [JSON.stringify({size, entries}), ...nodes] : null;
}
