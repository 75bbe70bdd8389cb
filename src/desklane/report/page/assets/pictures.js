// Screenshots, with a point or a box marked on them.

/** `point` and `box` are in the image's own pixels. */
function picture(image, description, { point, box, pointName = "The click" } = {}) {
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
    if (box) {
      const outline = h("span.box");
      Object.assign(outline.style, {
        left: across(box.x), top: down(box.y), width: across(box.width), height: down(box.height),
      });
      frame.append(outline);
    }
  }

  function lost() {
    holder.replaceWith(missing("No image", `${image.url} didn't load`));
  }

  return holder;
}
