// The vision gate: each capture with its verdict, and its offending regions marked.

const CAPTURE_TONES = { FAIL: "failed", ERROR: "failed", WARN: "invalid", PASS: "delivered" };
const MAX_NOTICED = 6;

/** The captures that ask for a look, above the list of cells. */
function gateNotice(run) {
  const doubted = run.captures.filter((capture) => capture.verdict !== "PASS");
  const more = doubted.length - MAX_NOTICED;
  return doubted.length > 0 && [
    doubted.slice(0, MAX_NOTICED).map((capture) => captureCard(run, capture)),
    more > 0 && h("a", { href: placeLink("", { view: "captures" }) }, `${counted(more, "more capture")} didn't pass`),
  ];
}

function capturesView(run) {
  return run.captures.map((capture) => captureCard(run, capture));
}

function captureCard(run, capture) {
  const cell = run.cells.find((each) => each.id === capture.cell && each.lane === capture.lane);
  const boxes = capture.faults.map((name) => capture.dimensions[name].region);
  function outcome(name, { pass, confidence, note }) {
    if (pass === null) return [pill("skipped", "not judged"), note];
    if (pass) return [pill("delivered", "pass"), note];
    return [pill(capture.faults.includes(name) ? "failed" : "skipped", `fail at ${confidence.toFixed(2)}`), note];
  }
  const element = card(`Capture ${capture.title}`, h("div.halves",
    picture(capture.image, `Capture ${capture.title}`, { boxes }),
    facts([
      ["Verdict", [pill(CAPTURE_TONES[capture.verdict], capture.verdict), capture.error]],
      ["Cell", [cell && h("a", { href: `#/${cell.key}` }, cell.id), " ", chip(`lane ${capture.lane}`)]],
      ["Expected", capture.expectation],
      ...Object.entries(capture.dimensions).map(([name, each]) => [name, outcome(name, each)]),
      ["Console", capture.consoleErrors.slice(1).join("\n")],
      ["Network", capture.networkFailures.join("\n")],
    ])));
  element.classList.add("capture");
  return element;
}
