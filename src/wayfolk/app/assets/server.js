// Calls to the server, the bar that shows its jobs, and the dialogs that ask before money is spent.

const POLL_MS = 200;

class Refusal extends Error {}

async function call(method, path, body) {
  const reply = await fetch(path, { method, body: body instanceof File ? body : body && JSON.stringify(body) }).catch(() => null);
  if (!reply || reply.status === 403) throw new Refusal("The app has stopped. Start `wayfolk app` again, and open its new address. Nothing is lost.");
  const content = await reply.json().catch(() => ({ error: "Wayfolk itself went wrong. Its terminal says more." }));
  if (!reply.ok) throw new Refusal(content.error);
  return content;
}

function tell(text) {
  byId("message").hidden = !text;
  byId("message").firstElementChild.textContent = text;
}

/** Wrap an event's handler, so that a refusal is shown to the user, and a form is not sent twice. */
const handling = (work) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  const submitter = event?.submitter ?? {};
  submitter.disabled = true;
  tell("");
  try {
    await work(event);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    tell(error.message);
  } finally {
    submitter.disabled = false;
  }
};

const watched = new Set();

/** Show a job until it is over, and return its result. The bar is for the first of them, which is the one at work. */
async function watch(id) {
  const began = performance.now();
  watched.add(id);
  try {
    for (;;) {
      const job = await call("GET", `jobs/${id}`);
      if (job.status === "done") return job.result;
      if (job.status === "failed") throw new Refusal(job.error);
      if (job.status === "cancelled") throw new Refusal("Stopped. Finished days are kept, and running again carries on from them.");
      if (id === Math.min(...watched)) showJob(job, (performance.now() - began) / 1000);
      await new Promise((wake) => setTimeout(wake, POLL_MS));
    }
  } finally {
    watched.delete(id);
    byId("job").hidden = !watched.size;
  }
}

function showJob({ title, status, tasks }, seconds) {
  const all = Object.entries(tasks).filter(([, [, of]], row, its) => of > 1 || row === its.length - 1);
  const [done, total] = all.at(-1)?.[1] ?? [0, 1], bar = byId("job-progress");
  byId("job").hidden = false;
  byId("job-title").textContent = status === "stopping" ? "Stopping after this step." : `${title}.`;
  byId("job-tasks").textContent = all.map(([task, [some, of]]) => (of > 1 ? `${task}, ${whole(some)} of ${whole(of)}.` : `${task}.`)).join(" ");
  // A bar with no value is animated, which without a graphics card takes a core from the run.
  Object.assign(bar, { hidden: total < 2, value: done / Math.max(total, 1) });
  byId("job-seconds").textContent = `${whole(seconds)} s`;
}

/** Start a job and return its result, or null if the user will not bear its cost. */
async function perform(path, body = {}) {
  const result = await watch((await call("POST", path, body)).id);
  if (!result?.consent) return result ?? {};
  return (await isAccepted(result.consent)) ? perform(path, { ...body, accepted: true }) : null;
}

/** Show a dialog, and return whether its main button was pressed. */
function confirmed(title, content, yes) {
  const dialog = byId("dialog"), no = button(yes ? "Cancel" : "Close", () => dialog.close());
  const buttons = el("p", { className: "controls" }, yes && el("button", { className: "main", value: "yes" }, yes), no);
  dialog.replaceChildren(el("form", { method: "dialog" }, el("h2", {}, title), content, buttons));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => { dialog.onclose = () => answer(dialog.returnValue === "yes"); });
}

function isAccepted({ download_mb: megabytes, model, servers, key_variable: key, calls, tokens, minutes, money, cap }) {
  if (!servers) {
    const words = `This needs a language model. It is a download ${megabytes ? `of ${(megabytes / 1000).toFixed(1)} GB` : "of unknown size"} from Hugging Face, once, and then runs on this computer for nothing.`;
    return confirmed("Download the model?", el("p", {}, words), "Download");
  }
  const price = money === null ? "unknown: give the prices in the settings" : money < 0.01 ? "under 0.01" : money.toFixed(2);
  const rows = { Requests: whole(calls), Tokens: whole(tokens), Minutes: minutes < 1 ? "under 1" : whole(minutes), Cost: price };
  return confirmed("This may cost money", [
    el("p", {}, `It asks ${model} at ${servers.join(" and ")}, with any key in ${key}. It should take about:`),
    el("table", {}, Object.entries(rows).map(([name, value]) => el("tr", {}, el("th", {}, name), el("td", {}, value)))),
    el("p", { className: "small" }, `Retries and hidden reasoning come on top. ${cap === null ? "No cap is set." : `Each run stops at a cost of ${cap}.`}`),
  ], "Go ahead");
}

byId("cancel").onclick = handling(() => call("DELETE", "jobs"));
byId("message").lastElementChild.onclick = () => tell("");
