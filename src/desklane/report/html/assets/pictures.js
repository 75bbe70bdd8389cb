// Screenshots, with a point or a box marked on them.

/** `point`, `box` and `boxes` are in the image's own pixels. */
function picture(image, description, { point, box, boxes = [], pointName = "The click" } = {}) {
  if (!image.url) return missing("No image", image.why);
  const img = h("img", { src: image.url, alt: description, onload: mark, onerror: lost });
  const frame = h("a.picture", { href: image.url }, img);
  const holder = h("div.mat", frame);

  function mark() {
    const across = (pixels) => `${(100 * pixels) / img.naturalWidth}%`;
    const down = (pixels) => `${(100 * pixels) / img.naturalHeight}%`;
    if (point) {
      const ring = h("span.point", { role: "img", "aria-label": `${pointName} at ${point.x}, ${point.y}` });
      Object.assign(ring.style, { left: across(point.x), top: down(point.y) });
      frame.append(ring);
    }
    for (const { x, y, width, height } of [box, ...boxes].filter(Boolean)) {
      const outline = h("span.box");
      Object.assign(outline.style, { left: across(x), top: down(y), width: across(width), height: down(height) });
      frame.append(outline);
    }
  }

  function lost() {
    holder.replaceWith(missing("No image", `${image.url} didn't load`));
  }

  return holder;
}
