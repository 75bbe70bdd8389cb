// The video, with its turns on a timeline.

function turnLabel(turn) {
  const { locator, ...others } = turn.arguments ?? {};
  const rest = Object.entries(others).map(([name, value]) => `${name}=${value}`);
  return [locator, ...rest].filter(Boolean).join(" ");
}

/** Gives the element, and pick(index), which seeks to a turn. onPick hears of each pick. */
function player(attempt, onPick) {
  const { turns } = attempt;
  const failedAt = attempt.failure?.context.video_time_ms;
  const startOf = (turn) => turn.start ?? turn.end;
  const kindOf = (turn) => (turn.refusal ? "refused" : turn.error ? "failed" : "plain");
  const video = attempt.video.url && h("video", {
    src: attempt.video.url, controls: "", playsinline: "", preload: "auto", "aria-label": "The recording",
    ondurationchange: layOut, onseeking: layOut, onplay: follow, onerror: lost,
  });

  // The list has the same turns, so the keyboard passes over these.
  const spans = turns.map((turn, index) => startOf(turn) != null && h(`button.span.${kindOf(turn)}`,
    { tabindex: -1, "aria-label": `Seek to turn ${index + 1}`, title: turn.tool, onclick: () => pick(index) },
    index + 1));
  const flag = failedAt != null && h("button.flag", {
    "aria-label": "Seek to the failure", title: "The failure", onclick: () => seek(failedAt),
  }, GLYPHS.failed);
  const playhead = h("span.playhead");
  const timeline = h("div.timeline", { onclick: scrub }, spans, flag, playhead);
  const rows = turns.map((turn, index) => h(`button.turn.${kindOf(turn)}`, { onclick: () => pick(index) },
    h("span.number", index + 1), h("b", turn.tool), h("code", turnLabel(turn)),
    turn.refusal ? pill("refused") : turn.error && pill("failed"), turn.unchecked && pill("unchecked"),
    startOf(turn) != null && h("span.quiet", seconds(startOf(turn), 2))));

  /** A fragmented clip may not tell its whole length until it has been read. */
  function length() {
    const clip = Number.isFinite(video?.duration) ? video.duration * 1000 : 0;
    return turns.reduce((most, turn) => Math.max(most, turn.end ?? 0), Math.max(clip, failedAt ?? 0, 1));
  }

  function layOut() {
    const total = length();
    const share = (ms) => `${(100 * ms) / total}%`;
    turns.forEach((turn, index) => {
      if (!spans[index]) return;
      const width = share((turn.end ?? turn.start) - startOf(turn));
      Object.assign(spans[index].style, { left: share(startOf(turn)), width });
    });
    if (flag) flag.style.left = share(failedAt);
    playhead.style.left = share((video?.currentTime ?? 0) * 1000);
  }

  /** timeupdate comes four times a second, too seldom for a clip of two. */
  function follow() {
    layOut();
    if (!video.paused && video.isConnected) requestAnimationFrame(follow);
  }

  function seek(ms) {
    if (!video || ms == null) return;
    video.pause();
    video.currentTime = ms / 1000;
  }

  function scrub(event) {
    if (event.target !== timeline) return;
    seek((length() * event.offsetX) / timeline.clientWidth);
  }

  function lost() {
    video.replaceWith(h("p.missing", "The video is missing, or this browser can't play it. ",
      fileLinks({ "Open the file": attempt.video.url })));
  }

  function pick(picked, ms = startOf(turns[picked])) {
    for (const buttons of [rows, spans]) {
      buttons.forEach((button, index) => button && button.setAttribute("aria-current", index === picked));
    }
    seek(ms);
    onPick(picked);
  }

  layOut();
  const element = card("Recording",
    video || missing("No video", attempt.video.why),
    attempt.video.partial && h("p", fileLinks({ "What was recorded until then": attempt.video.partial })),
    video && (flag || spans.some(Boolean)) && timeline,
    turns.length > 0 && h("ol.turns", { "aria-label": "Turns" }, rows.map((row) => h("li", row))));
  return { element, pick, seek };
}
