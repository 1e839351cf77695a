// The chart: reading a value by pointing at it, and zooming.

import { $, write } from "./controls.js";
import { change, state } from "./state.js";

let plots = [];
let spot = { plot: 0, share: 0.5 };
let dragFrom = null;

export function showChart(chart) {
  // The server has escaped every name in it.
  $("picture").innerHTML = chart.svg;
  $("picture").ariaLabel = chart.title;
  $("chart").ariaLabel = `${chart.title}. The arrow keys read its values.`;
  write($("caption"), chart.caption);
  plots = chart.plots;
  const seconds = plots.find((plot) => plot.seconds)?.seconds;
  $("zoom").hidden = !seconds;
  $("unzoom").disabled = !state().zoom;
  if (seconds) [$("from").value, $("to").value] = seconds.map((time) => +time.toFixed(3));
  hideTip();
}

function hideTip() {
  $("cursor").hidden = $("tip").hidden = true;
}

const zoomTo = (span) => change({ zoom: span?.sort((a, b) => a - b) ?? null });

const timeAt = ({ seconds: [from, to] }, share) => from + share * (to - from);

function timeText(plot, share) {
  const time = timeAt(plot, share);
  return plot.clock === null ? `${time.toFixed(3)} s` : new Date((plot.clock + time) * 1000).toISOString().slice(11, 23);
}

function pointAt(index, share) {
  const plot = plots[index];
  if (!plot) return;
  spot = { plot: index, share: (share = Math.min(Math.max(share, 0), 1)) };
  const scale = $("chart").clientWidth / $("picture").firstElementChild.viewBox.baseVal.width;
  const [x, other] = [share, dragFrom ?? share].map((at) => (plot.left + at * (plot.right - plot.left)) * scale);
  const place = (box, sides) => Object.entries(sides).forEach(([side, pixels]) => (box.style[side] = `${pixels}px`));
  const [top, height] = [plot.top * scale, (plot.bottom - plot.top) * scale];
  place($("cursor"), { left: Math.min(x, other), width: Math.abs(x - other), top, height });

  const values = plot.series.flatMap(({ name, changes }) => {
    const text = changes.findLast(([at]) => at <= share)?.[1];
    return text ? [name ? `${name}: ${text}` : text] : [];
  });
  $("tip").textContent = [...(plot.seconds ? [timeText(plot, share)] : []), ...values].join("\n");
  $("cursor").hidden = $("tip").hidden = !$("tip").textContent;
  const fits = x + 12 + $("tip").offsetWidth < $("chart").clientWidth;
  place($("tip"), { left: fits ? x + 12 : Math.max(0, x - 12 - $("tip").offsetWidth), top });
}

function follow({ clientX, clientY }) {
  const picture = $("picture").firstElementChild;
  if (!picture) return false;
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM().inverse());
  const isUnder = (plot) => plot.left <= x && x <= plot.right && plot.top <= y && y <= plot.bottom;
  const index = dragFrom === null ? plots.findIndex(isUnder) : spot.plot;
  if (index >= 0) pointAt(index, (x - plots[index].left) / (plots[index].right - plots[index].left));
  else hideTip();
  return index >= 0;
}

Object.assign($("chart"), {
  onpointermove: follow,
  // A finger leaves as soon as it is lifted, and its value must stay to be read.
  onpointerleave: ({ pointerType }) => pointerType === "mouse" && hideTip(),
  onpointercancel: () => (dragFrom = null),
  onpointerdown(event) {
    if (!follow(event) || !plots[spot.plot].seconds) return;
    dragFrom = spot.share;
    $("chart").setPointerCapture(event.pointerId);
  },
  onpointerup() {
    const shares = [dragFrom ?? spot.share, spot.share];
    dragFrom = null;
    if (Math.abs(shares[0] - shares[1]) > 0.01) zoomTo(shares.map((share) => timeAt(plots[spot.plot], share)));
  },
  ondblclick: () => zoomTo(null),
  onkeydown(event) {
    const step = event.shiftKey ? 0.05 : 0.0025;
    const move = { ArrowLeft: [0, -step], ArrowRight: [0, step], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!move) return;
    event.preventDefault();
    pointAt(Math.min(Math.max(spot.plot + move[0], 0), plots.length - 1), spot.share + move[1]);
    $("tip").scrollIntoView({ block: "nearest" });
  },
});
$("zoom").onsubmit = (event) => {
  event.preventDefault();
  zoomTo([$("from").valueAsNumber, $("to").valueAsNumber]);
};
$("unzoom").onclick = () => zoomTo(null);
