// Opens the folder's study, and switches between the tabs.

const app = { state: null, map: null, scenario: null, report: null, travellers: null, answers: 0 };

function showOnly(screen) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== screen;
  byId("tabs").hidden = !["work", "results"].includes(screen);
}

async function showTab() {
  if (!app.scenario) return;
  const tab = location.hash.slice(1) || (app.state.scenarios.length ? "scenario" : "city");
  showOnly(tab === "answer" ? "results" : "work");
  for (const link of byId("tabs").children) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  for (const section of document.querySelectorAll("[data-tab]")) section.hidden = section.dataset.tab !== tab;
  if (tab === "answer") return showAnswer();
  app.report = null;
  useTool();
  if (tab === "people") await showPeople();
  else if (app.map?.day) app.map.update({ day: null });
}

function goTo(tab) {
  if (location.hash === `#${tab}`) handling(showTab)();
  else location.hash = tab;
}

/** Read the folder again. Once the base has been run, the map gains its flows and loads. */
async function refresh() {
  const state = await call("GET", "state"), { map } = app;
  if (!state.city) return start();
  app.state = state;
  await openScenario();
  if (map && !map.city.loads && state.base.is_finished) call("GET", "map/loads").then((loads) => map.update(loads), () => {});
}

async function start() {
  let state = await call("GET", "state");
  try {
    if (state.settings && !state.city && !state.fault) {
      await perform("study/open");
      state = await call("GET", "state");
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    state.fault = error.message;
  }
  app.state = state;
  byId("folder").textContent = state.folder;
  byId("fault-text").textContent = state.fault ?? "";
  showSettings(state);
  if (!state.city) {
    showInputs(state.inputs);
    return showOnly(state.fault ? "fault" : "start");
  }

  showCity(state);
  const city = await call("GET", "map"), kept = sessionStorage.getItem("scenario");
  app.map?.close();
  showOnly("work");
  app.map = byId("map").cityMap = openMap(byId("map"), city, actionsFor);
  await app.map?.ready;
  app.scenario = { name: state.scenarios.includes(kept) ? kept : state.scenarios[0] ?? FIRST_NAME };
  await refresh();
  await showTab();
  // The base may be under way, or a run that was started before this page was loaded.
  if (state.job) handling(() => watch(state.job).finally(refresh))();
}

addEventListener("hashchange", handling(showTab));
byId("retry").onclick = handling(start);
handling(start)();
