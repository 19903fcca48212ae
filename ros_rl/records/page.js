"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

// Named buttons only: plotly's own set has one that uploads the chart.
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };

// Zooming one chart of time zooms them all.
const timed = [];
let linking = false;
for (const element of document.querySelectorAll(".chart")) {
  const figure = data[element.dataset.index];
  Plotly.newPlot(element, figure.data, figure.layout, CONFIG);
  if (figure.layout.xaxis.type === "log") continue;
  timed.push(element);
  element.on("plotly_relayout", async (change) => {
    if (linking || !Object.keys(change).some((key) => key.startsWith("xaxis"))) return;
    linking = true;
    const others = timed.filter((other) => other !== element);
    await Promise.all(others.map((other) => Plotly.relayout(other, { "xaxis.range": [...element.layout.xaxis.range] })));
    linking = false;
  });
}

// The replay is drawn on a plain canvas, so that it needs no WebGL.
const ROW = 9; // time, attitude, target
const CORNERS = [0, 1, 2, 3, 4, 5, 6, 7].map((i) => [i & 1 ? 1 : -1, i & 2 ? 0.65 : -0.65, i & 4 ? 0.1 : -0.1]);
const FACES = [
  [[4, 5, 7, 6], "#cfe3f3"], [[0, 2, 3, 1], "#7d8b96"], [[1, 3, 7, 5], "#d55e00"],
  [[0, 4, 6, 2], "#8fb4d1"], [[2, 6, 7, 3], "#a9c7de"], [[0, 1, 5, 4], "#a9c7de"],
];
const NOSE = [[0.9, 0, 0.1], [0.4, 0.25, 0.1], [0.4, -0.25, 0.1]];

function rotate([w, x, y, z], [a, b, c]) {
  const [u, v, t] = [2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)];
  return [a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u];
}

function startReplay(element) {
  const rows = new Float32Array(Uint8Array.from(atob(data[element.dataset.index].bdata), (c) => c.charCodeAt(0)).buffer);
  const count = rows.length / ROW;
  element.innerHTML = `<canvas width="420" height="280"></canvas><div><button>Play</button>
    <input type="range" min="0" max="${count - 1}" value="0" aria-label="Time"><output></output></div>`;
  const [canvas, button, slider, output] = element.querySelectorAll("canvas, button, input, output");
  const pen = canvas.getContext("2d");
  let bearing = 0.7, elevation = 0.45, playing = false, origin = 0;

  // To the screen: right, down, and towards the viewer.
  function project([x, y, z]) {
    const near = x * Math.cos(bearing) + y * Math.sin(bearing);
    const right = y * Math.cos(bearing) - x * Math.sin(bearing);
    const up = z * Math.cos(elevation) - near * Math.sin(elevation);
    return [210 + 95 * right, 150 - 95 * up, near * Math.cos(elevation) + z * Math.sin(elevation)];
  }
  function outline(points) {
    pen.beginPath();
    points.forEach(([x, y]) => pen.lineTo(x, y));
    pen.closePath();
  }
  function draw() {
    const row = rows.subarray(slider.value * ROW);
    const place = (first, points) => points.map((p) => project(rotate(row.subarray(first, first + 4), p)));
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.setLineDash([]);
    pen.strokeStyle = pen.fillStyle = "#999";
    for (const [name, end] of [["x", [1.7, 0, 0]], ["y", [0, 1.7, 0]], ["z", [0, 0, 1.4]]]) {
      outline([project([0, 0, 0]), project(end)]);
      pen.stroke();
      pen.fillText(name, project(end)[0] + 4, project(end)[1]);
    }
    pen.fillText("solid: the rig; dashed: the target; drag to look round", 4, 274);
    const body = place(1, CORNERS);
    const faces = FACES.map(([corners, colour]) => [corners.map((i) => body[i]), colour]);
    for (const [points, colour] of [...faces, [place(1, NOSE), "#d55e00"]]) {
      const [a, b, c] = points;
      if ((b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0])) continue; // faces away
      outline(points);
      pen.fillStyle = colour;
      pen.fill();
    }
    pen.strokeStyle = "#222";
    pen.setLineDash([5, 4]);
    for (const shape of [FACES[0][0].map((i) => CORNERS[i]), NOSE]) {
      outline(place(5, shape));
      pen.stroke();
    }
    output.value = `${Math.max(row[0], 0).toFixed(2)} s`;
  }
  function play(now) {
    if (!playing) return;
    let index = Number(slider.value);
    while (index < count - 1 && rows[(index + 1) * ROW] <= now / 1000 - origin) index++;
    slider.value = index;
    draw();
    if (index === count - 1) button.click();
    else requestAnimationFrame(play);
  }
  function seek() {
    origin = performance.now() / 1000 - rows[slider.value * ROW];
    draw();
  }
  button.onclick = () => {
    playing = !playing;
    button.textContent = playing ? "Pause" : "Play";
    if (playing && Number(slider.value) === count - 1) slider.value = 0;
    seek();
    requestAnimationFrame(play);
  };
  slider.oninput = seek;
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    bearing -= event.movementX / 100;
    elevation += event.movementY / 100;
    draw();
  };
  draw();
}
document.querySelectorAll(".replay").forEach(startReplay);
