// Draws the tables of `charts.py` with Plotly, and saves them as pictures and as CSV.

const INK = "#1d2733", BLUE = "#0072b2", ORANGE = "#e69f00", GREY = "#a3abb5";
const LONGEST_LABEL = 26, PRINTED_WIDTH = 640;

/** Plotly is most of a page's weight, so it is not run until a chart is wanted. */
function withPlotly(work) {
  const source = byId("plotly");
  if (!globalThis.Plotly && source.textContent) document.head.append(el("script", { text: source.textContent }));
  if (globalThis.Plotly) return work();
  source.loading ??= new Promise((onload) => document.head.append(el("script", { src: source.dataset.src, onload })));
  return source.loading.then(work);
}

/** Plotly reads some HTML in labels, so names from maps and models are escaped. */
const asLabel = (text) => el("p", {}, text).innerHTML;
const shortened = (text) => asLabel(text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text);
const rowAxis = (names) => ({
  tickvals: names.map((_, row) => row), ticktext: names.map(shortened),
  range: [names.length - 0.5, -0.5], showgrid: false, zeroline: false,
});
const columnAxis = { type: "category", nticks: 7, showgrid: false };

function lineChart({ names, series, unit }, style, yaxis) {
  return {
    data: series.map(({ name, values, colour }) => ({ name: asLabel(name), x: names, y: values, line: { color: colour }, ...style(colour) })),
    layout: { hovermode: "x unified", xaxis: columnAxis, yaxis: { title: { text: unit }, ...yaxis } },
  };
}

const CHARTS = {
  bars: ({ names, series, unit, margins }) => ({
    data: series.map(({ name, values, colour }) => ({
      type: "bar", orientation: "h", name: asLabel(name), x: values, y: names.map((_, row) => row), marker: { color: colour },
      customdata: names.map(asLabel), hovertemplate: "%{customdata}: %{x:,}<extra></extra>",
      ...(margins && { error_x: { array: margins, color: INK, thickness: 1, width: 3 } }),
    })),
    layout: { xaxis: { title: { text: unit }, side: names.length > 20 ? "top" : "bottom" }, yaxis: rowAxis(names) },
  }),
  lines: (chart) => lineChart(chart, () => ({ mode: "lines+markers", marker: { size: 4 } }), { rangemode: chart.fromZero ? "tozero" : "normal" }),
  shares: (chart) => lineChart(chart, (fillcolor) => ({ mode: "none", stackgroup: "all", fillcolor }), { range: [0, 100] }),
  offers: ({ names, series }) => ({
    data: [{
      type: "heatmap", x: names, z: series.map(({ values }) => values), zmin: 0, zmax: 2, xgap: 2, ygap: 2,
      text: series.map(({ values }) => values.map((cell) => ["", "offered", "chosen"][cell])), hoverinfo: "x+text",
      colorscale: [[0, "#f4f5f7"], [0.5, "#bcdcf0"], [1, BLUE]], showscale: false,
    }],
    layout: { xaxis: columnAxis, yaxis: rowAxis(series.map(({ name }) => name)) },
  }),
};

const hasKey = ({ kind, series }) => series.length > 1 && kind !== "offers";

function heightOf({ kind, names, series, height }) {
  if (kind === "bars") return 72 + names.length * (10 + 10 * series.length);
  return height ?? (kind === "offers" ? 70 + 28 * series.length : 260);
}

function plotOf(chart, more = {}) {
  const { data, layout } = CHARTS[chart.kind](chart);
  const axis = (own) => ({ automargin: true, fixedrange: true, gridcolor: "#eceff2", ticklabelstandoff: 6, ...own });
  const common = {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    height: heightOf(chart), margin: { l: 10, r: 10, t: 10, b: 10 }, showlegend: false,
  };
  return { data, layout: { ...common, ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis), ...more } };
}

/** Text that a spreadsheet would run as a formula gets an apostrophe in front. */
function csvOf({ names, series, unit, margins }) {
  const cell = (value) => (typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : value);
  const columns = [...series, ...(margins ? [{ name: "95% margin", values: margins }] : [])];
  const rows = [
    ["name", ...columns.map(({ name }) => (unit ? `${name} (${unit})` : name))],
    ...names.map((name, row) => [name, ...columns.map(({ values }) => values[row])]),
  ];
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

function savers(chart, title) {
  const savePicture = () => withPlotly(async () => {
    const heading = { title: { text: asLabel(title), x: 0.01 }, margin: { l: 10, r: 10, t: 50, b: 10 }, showlegend: hasKey(chart) };
    const size = { width: 900, height: heightOf(chart) + 50 };
    download(title, "png", await Plotly.toImage(plotOf(chart, heading), { format: "png", scale: 2, ...size }));
  });
  const saveTable = () => download(title, "csv", `data:text/csv;charset=utf-8,${encodeURIComponent(`\ufeff${csvOf(chart)}`)}`);
  return el("p", { className: "save" }, "Save as ", button("Picture", savePicture, "link"), " or ", button("CSV", saveTable, "link"));
}

/** Give an element its chart, which is drawn when it comes into view, and again at the paper's width for printing. */
function addChart(element, chart, title) {
  const draw = (more) => withPlotly(() => {
    const { data, layout } = plotOf(chart, more);
    Plotly.newPlot(element, data, layout, { displayModeBar: false, responsive: !more });
  });
  Object.assign(element, { role: "img", ariaLabel: title, draw }).classList.add("chart");
  element.style.height = `${heightOf(chart)}px`;
  if (hasKey(chart)) element.before(el("p", { className: "key" }, chart.series.map(({ name, colour }) => swatch(colour, name))));
  element.after(savers(chart, title));
  chartsInView.observe(element);
}

const chartsInView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    chartsInView.unobserve(target);
    target.draw();
  }
});

const redrawCharts = (layout) => document.querySelectorAll(".chart").forEach((it) => it.checkVisibility() && it.draw(layout));
addEventListener("beforeprint", () => redrawCharts({ width: PRINTED_WIDTH }));
addEventListener("afterprint", () => redrawCharts());
