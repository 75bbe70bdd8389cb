// The job of a lane that runs a command. It is no cell, and is in none of their counts.

function jobCard({ title, job, rerun }) {
  const kind = job.outcome === "passed" ? "delivered" : "failed";
  const about = card(`Job of lane ${title}`,
    h("div.about", pill(kind, `job ${job.outcome}`), h("code", job.command), h("span.quiet", seconds(job.ms))),
    job.message && h(`pre.message.${kind}`, job.message),
    job.log?.text ? h("pre.log", { tabindex: 0 }, job.log.text) : missing("No output", job.log ? "the log is empty" : "the bundle holds no log"),
    job.log && h("p", fileLinks({ "Open the log": job.log.url })),
    command(rerun));
  const owesVideo = job.video.url || !job.hasRecords;
  return owesVideo ? h("div.halves", about, player({ video: job.video, turns: [] }, () => {}).element) : about;
}
