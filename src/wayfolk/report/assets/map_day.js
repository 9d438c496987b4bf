// The time slider, and the people and vehicles that move under it.

const DAY_START_S = 4 * 3600, STEP_S = 60, STEPS_A_SECOND = 10;

/** Return a function that gives the point at a share of a path's length. */
function traced(steps) {
  const points = unpack(steps), squeeze = Math.cos((points[0][1] * Math.PI) / 180), far = [0];
  points.slice(1).forEach(([x, y], i) => far.push(far[i] + Math.hypot((x - points[i][0]) * squeeze, y - points[i][1])));
  return (share) => {
    const wanted = share * far.at(-1), next = Math.max(far.findIndex((it) => it >= wanted), 1);
    const part = (wanted - far[next - 1]) / (far[next] - far[next - 1] || 1);
    return points[next - 1].map((it, axis) => it + part * (points[next][axis] - it));
  };
}

class Day {
  #traces = new WeakMap();
  #playing = null;
  followed = null;

  /** `draw` is called whenever the time changes. */
  constructor(city, draw) {
    this.city = city;
    this.slider = el("input", {
      type: "range", id: "time", min: DAY_START_S, max: DAY_START_S + 24 * 3600 - STEP_S, step: STEP_S, value: 8.25 * 3600, ariaLabel: "Time of day",
    });
    const time = el("output", { id: "clock" }, clock(this.time)), play = button("Play", () => this.#toggle(play), "play");
    this.slider.oninput = () => {
      time.value = this.slider.ariaValueText = clock(this.time);
      draw();
    };
    this.controls = el("div", { className: "controls" }, play, this.slider, time);
  }

  get time() {
    return Number(this.slider.value);
  }

  /** Each is a person's id, position and mode. */
  travellers() {
    const { time } = this;
    return Object.entries(this.city.day.people).flatMap(([id, { legs }]) => legs.filter(([start, end]) => start <= time && time < end)
      .map(([start, end, mode, steps]) => [id, this.#along(steps, (time - start) / (end - start)), mode]));
  }

  movers() {
    const travellers = this.travellers(), dot = (spot, colour, radius, rim, rimWidth) => feature("Point", spot, { colour, radius, rim, rimWidth });
    const stay = this.city.day.people[this.followed]?.stays.find(([start, end]) => start <= this.time && this.time < end);
    const ringed = travellers.find(([id]) => id === this.followed)?.[1] ?? stay?.[4];
    return [
      ...this.#vehicles().map(([spot, colour]) => dot(spot, colour, 3.6, INK, 2)),
      ...travellers.map(([, spot, mode]) => dot(spot, this.city.modes[mode][1], 4, "#fff", 1)),
      ...(ringed ? [dot(ringed, "#0000", 11, INK, 2.5)] : []),
    ];
  }

  presence() {
    const { presence } = this.city.day, hour = Math.floor((this.time - DAY_START_S) / 3600);
    const most = Math.max(1, ...presence.map(([, counts]) => Math.max(...counts)));
    return presence.filter(([, counts]) => counts[hour]).map(([spot, counts]) => feature("Point", spot, { share: 0.8 * (counts[hour] / most) ** 0.6 }));
  }

  #vehicles() {
    const { day: { runs = [], patterns }, sections, lines } = this.city, colours = new Map(lines.map(({ id, colour }) => [id, colour]));
    return runs.flatMap(([pattern, start]) => {
      const [line, course, times] = patterns[pattern], into = this.time - start, next = times.findIndex((at) => at > into);
      const [, , steps, isDrawn] = sections[course[next - 1]] ?? [];
      return isDrawn ? [[this.#along(steps, (into - times[next - 1]) / (times[next] - times[next - 1])), colours.get(line) ?? INK]] : [];
    });
  }

  #along(steps, share) {
    if (!this.#traces.has(steps)) this.#traces.set(steps, traced(steps));
    return this.#traces.get(steps)(share);
  }

  #toggle(play) {
    const { slider } = this;
    this.#playing = this.#playing ? clearInterval(this.#playing) : setInterval(() => {
      slider.value = slider.value === slider.max ? slider.min : this.time + STEP_S;
      slider.oninput();
    }, 1000 / STEPS_A_SECOND);
    play.textContent = this.#playing ? "Pause" : "Play";
  }
}
