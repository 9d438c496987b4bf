// The scenario's list of changes, typing one, running it, and its answer.

const FIRST_NAME = "scenario";

const pathOf = (name = app.scenario.name) => `scenarios/${encodeURIComponent(name)}`;
const note = (text) => el("p", { className: "warning" }, capitalised(text));

async function openScenario(name = app.scenario.name) {
  const scenario = (app.scenario = await call("GET", pathOf(name))), { changes, fault, warnings = [], run } = scenario;
  sessionStorage.setItem("scenario", name);
  if (changes.length && !app.state.scenarios.includes(name)) app.state.scenarios.push(name);
  byId("scenario-name").replaceChildren(...[...new Set([...app.state.scenarios, name])].map((it) => el("option", { selected: it === name }, it)));

  const remove = (number) => handling(async () => {
    const isAsShown = (await call("GET", pathOf())).changes[number - 1] === changes[number - 1];
    if (isAsShown) await call("DELETE", `${pathOf()}/changes/${number}`);
    byId("reading").replaceChildren();
    await openScenario();
  });
  byId("changes").replaceChildren(...changes.map((words, row) =>
    el("li", {}, words, Object.assign(button("×", remove(row + 1), "close"), { ariaLabel: `Remove: ${words}` }))));
  const progress = run?.days && !run.is_finished ? `${counted(run.days, "day")} of ${app.state.settings.days} are done. ` : "";
  byId("scenario-notes").replaceChildren(
    ...[fault, ...warnings].filter(Boolean).map(note),
    el("p", { className: "small" }, changes.length ? `${progress}Saved as ${scenario.file}.` : "None yet."));
  Object.assign(byId("run"), { disabled: Boolean(fault) || !changes.length, textContent: scenario.is_run ? "See the answer" : progress ? "Carry on" : "Run and compare" });
  app.map?.mark(scenario.marks ?? collection([]));
}

async function addChange(change) {
  await call("POST", `${pathOf()}/changes`, { change });
  useTool();
  location.hash = "scenario";
  await openScenario();
}

function showPage(page, ...tools) {
  const open = page && el("a", { href: page, target: "_blank" }, "Open to print or share");
  byId("answer-tools").replaceChildren(el("b", {}, app.report ? `Report: ${app.report.name}` : app.scenario.name), open ?? "", ...tools);
  const key = `${page} ${app.answers}`, shown = byId("answer-page");
  if (shown.dataset.key === key) return;
  shown.dataset.key = key;
  shown.replaceChildren(page ? el("iframe", { src: page, title: "The answer" })
    : el("p", {}, "There is no answer yet. ", el("a", { href: "#scenario" }, "Make a scenario, and run it.")));
}

async function showAnswer() {
  if (!app.report && app.scenario.is_run && !app.scenario.page) {
    byId("answer-page").replaceChildren();
    await answer();
  }
  const { page, commands, name } = app.scenario;
  const repeat = () => confirmed("On the command line", [el("p", {}, `In ${app.state.folder}:`), el("pre", {}, commands.join("\n"))]);
  if (app.report) showPage(app.report.page);
  else if (page) showPage(page, button("The scenario's own report", handling(() => report(name)), "link"), button("Repeat by command", repeat, "link"));
  else showPage(null);
}

/** Write the report of the base or of a scenario, and show it in place of the answer. */
async function report(name) {
  const written = await perform(`${pathOf(name)}/report`);
  if (!written) return;
  app.answers++;
  app.report = { name, ...written };
  await refresh();
  goTo("answer");
}

/** Run what is missing, and compare. Return whether there is now an answer. */
async function answer() {
  byId("run").disabled = true;
  try {
    app.answers++;
    return await perform(`${pathOf()}/answer`);
  } finally {
    await refresh();
  }
}

byId("run").onclick = handling(async () => {
  await refresh();  // The files may have been edited by hand.
  if (app.scenario.page || (await answer())) goTo("answer");
});

byId("sentence").onsubmit = handling(async ({ target }) => {
  const read = await perform(`${pathOf()}/draft`, { text: target.elements.text.value });
  if (!read) return;
  const parts = { "The model understood": read.understood, Assumed: read.assumed, "Left out": read.left_out };
  byId("reading").replaceChildren(
    ...Object.entries(parts).filter(([, lines]) => lines.length).map(([heading, lines]) => el("p", {}, el("b", {}, `${heading}: `), lines.join(heading === "The model understood" ? "; " : " "))),
    read.understood.length ? el("p", { className: "small" }, "Check it on the map before you run it.") : note("Nothing became a change. Put it another way."));
  if (read.understood.length) target.reset();
  await openScenario();
});

function switchTo(name) {
  byId("reading").replaceChildren();
  useTool();
  return openScenario(name);
}

byId("scenario-name").onchange = handling(({ target }) => switchTo(target.value));

byId("new-scenario").onclick = handling(async () => {
  const name = field("Its name", "name", "", { maxLength: 60, pattern: String.raw`\s*[^\s.\/][^\/]*`, title: "A few words, with no slash" });
  if (await confirmed("A new scenario", name, "Start it")) await switchTo(name.lastChild.value.trim());
});

document.querySelector("[data-report]").onclick = handling(() => report("base"));
