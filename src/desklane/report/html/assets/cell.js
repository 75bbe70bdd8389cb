// A cell's page.

/** A page from file:// may not fetch, but it may run a script. */
function loadCell(cell) {
  return new Promise((resolve) => {
    const done = () => {
      script.remove();
      resolve(script.cell);
    };
    const script = h("script", { src: cell.script, onload: done, onerror: done });
    document.head.append(script);
  });
}

/** Gives the element, and stepTurn(by). `place` holds the turn and attempt that the link names. */
function cellPage(run, cell, data, place, neighbours) {
  const page = { element: h("article"), stepTurn: () => {} };
  const problems = run.problems.filter((p) => p.lane === cell.lane && p.cell === cell.id);
  const body = h("div.stack");
  const time = h("span.quiet.time", seconds(cell.ms));
  let attemptPicker = null;
  if (!data) {
    const why = `${cell.script} didn't load. Keep the folder _report beside report.html`;
    fill(body, causeCard(cell, cell.message), missing("No evidence", why));
  } else if (cell.omitted) {
    const note = card("Recording", missing("No recording", "this upload leaves out those of clean passes"));
    fill(body, h("div.halves", h("div.stack", contractCard(cell, data, data), rerunCard(data)), note));
  } else {
    const last = data.attempts.length - 1;
    const first = indexIn(place.get("attempt"), data.attempts) ?? last;
    let turn = place.get("turn");
    const names = data.attempts.map((_, index) => `Attempt ${index + 1}${index === last ? " (counts)" : ""}`);
    const picker = choices("Attempts", names, first, (index) => {
      const link = (number) => replacePlace(cell.key, { attempt: index < last && index + 1, turn: number });
      page.stepTurn = showAttempt(body, cell, data, index, turn, link);
      const { ms } = data.attempts[index];
      const own = ms == null ? "no time was kept for this attempt" : `this attempt took ${seconds(ms)}`;
      if (last > 0) fill(time, `${own}; ${seconds(cell.ms)} in all`);
      link(turn);
      turn = null;
    });
    if (last > 0) attemptPicker = picker;
  }
  fill(page.element, cellHeading(cell, time, neighbours),
    h("div.stack", problems.length > 0 && problemsCard(run, problems),
      cell.flaky && card("Why it is flaky", h("pre.message.flaky", cell.message)), attemptPicker, body));
  return page;
}

/** Links count from 1. */
function indexIn(number, items) {
  return /^\d+$/.test(number) && items[number - 1] ? number - 1 : null;
}

function cellHeading(cell, time, { back, previous, next }) {
  const step = (other, text) => other && h("a.button", { href: `#/${other.key}`, title: other.id }, text);
  const ways = [cell.toolkit, cell.action, cell.targeting, cell.delivery].filter((way) => way !== "not_applicable");
  return h("div.heading",
    h("div",
      h("div.title", pill(cell.outcome), cell.flaky && pill("flaky"), proofPill(cell), h("h1", { tabindex: -1 }, cell.id)),
      h("div.about", chip(`lane ${cell.lane}`), ways.map(chip), time)),
    h("nav", { "aria-label": "Cells" },
      h("a.button", { href: back }, "All cells"), step(previous, "Previous"), step(next, "Next")));
}

/** Gives a function that steps through the attempt's turns. */
function showAttempt(body, cell, data, index, linkedTurn, link) {
  const attempt = data.attempts[index];
  const { turns, failure } = attempt;
  const counts = index === data.attempts.length - 1;
  const [turnHolder, treeHolder] = [h("div"), h("div")];
  let current = null;
  let isOpening = true;
  const recording = player(attempt, (picked) => {
    current = picked;
    fill(turnHolder, turnCard(turns[picked], picked, data.trees));
    fill(treeHolder, treesCard(turns[picked], picked, failure, data.trees, isOpening));
    if (!isOpening) link(picked + 1);
  });
  const cause = counts
    ? causeCard(cell, data.message, failure ?? (cell.outcome === "failed" ? data.proof : null))
    : causeCard({ outcome: "failed" }, attempt.message, failure);
  const contract = contractCard(cell, counts ? data : { contract: data.contract }, attempt);
  fill(body,
    h("div.halves", h("div.stack", cause ?? contract, rerunCard(data)), recording.element),
    counts && data.appErrors && card("App errors", h("pre.message.flaky", { tabindex: 0 }, data.appErrors)),
    counts && data.notifications.length > 0 && notificationsCard(data.notifications),
    attempt.steps.length > 0 && stepsCard(attempt.steps, (number) => turns[number - 1] && recording.pick(number - 1)),
    turnHolder,
    failure && contextCard(failure),
    !failure && attempt.screenshot && card("Screenshot", picture(attempt.screenshot, "The cell's screenshot")),
    !failure && !data.proof && counts && cell.outcome === "failed" && missing("No failure capture", "this result holds none"),
    treeHolder,
    attempt.logs.length > 0 && logsCard(attempt.logs),
    cause && contract);

  // A failed cell opens on its end, where the cause is.
  const linked = indexIn(linkedTurn, turns);
  const isRed = cell.outcome === "failed" || !counts;
  const failedAt = failure?.context.video_time_ms;
  if (linked != null) recording.pick(linked);
  else if (turns.length && isRed) recording.pick(turns.length - 1, failedAt ?? turns.at(-1).end);
  else if (turns.length) recording.pick(0, null);
  else if (failure) {
    recording.seek(failedAt);
    fill(treeHolder, treesCard(null, null, failure, data.trees, true));
  }
  isOpening = false;
  return (by) => turns[current + by] && recording.pick(current + by);
}

function stepsCard(steps, showTurn) {
  const kinds = { passed: "delivered", failed: "failed" };
  const span = (turns) => (turns.length > 1 ? `${turns[0]} to ${turns.at(-1)}` : turns[0]);
  return card("Steps", table(["Step", "Status", "Turns", "Replay", "Outcome", "Model calls"], steps.map((step) => [
    h("code", step.instruction),
    step.status && pill(Object.hasOwn(kinds, step.status) ? kinds[step.status] : "skipped", step.status),
    step.turns.length > 0 && h("button", { onclick: () => showTurn(step.turns[0]) }, span(step.turns)),
    [step.replay, step.note && h("div.quiet", step.note)],
    step.outcome,
    `${step.made} made, ${step.saved} saved`,
  ])));
}

function turnCard(turn, index, texts) {
  const [before, after] = [turn.before, turn.after].map((phase) => readTree(phase.tree, texts));
  const took = turn.start != null && turn.end != null && h("span.quiet", `${Math.round(turn.end - turn.start)} ms`);
  return card(`Turn ${index + 1}: ${turn.tool}`,
    h("div.about", h("code", turnLabel(turn)), turn.route && chip(`route ${turn.route}`),
      turn.refusal && pill("refused", turn.refusal), turn.unchecked && pill("unchecked"), took),
    turn.unchecked && h("p.quiet", "No check followed this turn, so the cell proves nothing about its effect."),
    turn.error && h(`pre.message.${turn.refusal ? "refused" : "failed"}`, turn.error),
    turn.dialogs?.length > 0 && turn.dialogs.map(dialogLine),
    h("div.thirds",
      h("div", h("h3", "Before"), picture(turn.before.image, "Before the turn",
        { point: turn.point, pointName: turn.refusal ? "The refused click" : "The click" })),
      h("div", h("h3", "After"), picture(turn.after.image, "After the turn")),
      h("div", h("h3", "What changed"), changesView(before, after))));
}

function treesCard(turn, index, failure, texts, prefersFailure) {
  const moments = [
    turn && [`Before turn ${index + 1}`, turn.before],
    turn && [`After turn ${index + 1}`, turn.after],
    failure && ["At the failure", { ...failure, origin: { x: 0, y: 0 } }],
  ].filter(Boolean);
  const holder = h("div");
  const first = prefersFailure ? moments.length - 1 : 1;
  const picker = choices("Moment", moments.map(([name]) => name), first, (picked) => {
    const { tree, image, origin } = moments[picked][1];
    fill(holder, treeBrowser(readTree(tree, texts), image, origin));
  });
  return card("Widget tree", picker, holder);
}

function logsCard(logs) {
  const holder = h("div");
  const first = Math.max(logs.findIndex((log) => log.text), 0);
  const picker = choices("Log", logs.map((log) => log.name), first, (picked) => {
    const { text, url, why } = logs[picked];
    fill(holder,
      text ? h("pre.log", { tabindex: 0 }, text) : missing("Nothing to show", why ?? "the log is empty"),
      text && h("p", fileLinks({ "Open the file": url })));
  });
  return card("Logs", picker, holder);
}

function rerunCard({ rerun }) {
  return card("Run it again", rerun ? command(rerun) : missing("No command", "the bundle has no lane.json"));
}

/** The last argument is what one attempt observed. */
function contractCard(cell, { contract, proof }, { observed, refusal, passedOracles, files = {} }) {
  const { kind, allowed_codes: codes } = contract.expected_behavior;
  const oracle = (name) => (passedOracles.includes(name) ? pill("delivered", name) : pill("skipped", `${name}: not passed`));
  return card("Contract", facts([
    ["Must", kind === "refuse" ? `refuse with ${(codes ?? []).join(" or ")}` : kind],
    ["Observed", spaced(observed) + (refusal ? ` with ${refusal}` : "")],
    ["Oracles", h("div.about", contract.oracles.map(oracle))],
    ["Proof", proof?.note],
    ["Route", h("code", cell.route)],
    ["App", cell.harness],
    ["Scope", spaced(contract.scope)],
    ["Desktop", `${contract.platform}/${contract.display_server}`],
    ["Test", cell.nodeId && h("code", cell.nodeId)],
    ["Files", fileLinks(files)],
  ]));
}

function dialogLine({ type, message, accepted, answered }) {
  const outcome = `${accepted ? "accepted" : "dismissed"}${answered ? "" : ", as no handler answered it"}`;
  return h("div.about", chip(`page ${type}`), h("code", message), h("span.quiet", outcome));
}

function notificationsCard(notifications) {
  return card("Notifications", notifications.map(({ summary, body, actions }) =>
    h("div.about", h("b", summary), body && h("span", body), actions.map((label) => chip(label)))));
}
