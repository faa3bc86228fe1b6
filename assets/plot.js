// Draws a Plotly figure, and draws each later one into the same element (see ui/plot.py).

// A plot that is out of sight waits this long, so that those in sight are drawn first.
const LATER_MS = 700;
// With margins that hold its labels, Plotly need not draw a second time to make room for them.
const SMALL = { showlegend: false, margin: { l: 60, r: 26, t: 6, b: 46 } };
const UNUSED_BUTTONS = [
  "toImage", "sendChartToCloud", "select2d", "lasso2d", "autoScale2d",
  "zoom2d", "pan2d", "zoomIn2d", "zoomOut2d",
];
const FULL_SCREEN_ICON = {
  width: 24,
  height: 24,
  path: "M2 2h8v3H5v5H2zM14 2h8v8h-3V5h-5zM2 14h3v5h5v3H2zM19 14h3v8h-8v-3h5z",
};

// The page's own colours and font, light or dark.
function template(element, small) {
  const style = getComputedStyle(element);
  const [text, paper, border, family] = ["text-color", "background-color", "border-color", "font"]
    .map((name) => style.getPropertyValue(`--st-${name}`).trim());
  const rgb = style.color.match(/[\d.]+/g).slice(0, 3);
  const [soft, faint] = [0.72, 0.1].map((opacity) => `rgba(${rgb},${opacity})`);
  const axis = (standoff) => ({
    automargin: true,
    gridcolor: faint,
    zerolinecolor: faint,
    title: { font: { size: small ? 12 : 14 }, standoff: small ? 6 : standoff },
    tickfont: { size: small ? 11 : 12 },
  });
  return {
    data: { scatter: [{ marker: { line: { width: 0 } } }] },
    layout: {
      font: { color: soft, family, size: 12 },
      paper_bgcolor: paper,
      plot_bgcolor: paper,
      margin: { pad: small ? 4 : 8 },
      legend: { valign: "top", font: { color: text } },
      hoverlabel: { bgcolor: paper, bordercolor: border, font: { color: text, family, size: 12 } },
      modebar: { color: `rgba(${rgb},0.4)`, activecolor: text },
      xaxis: { ...axis(20), showgrid: false, zeroline: false },
      yaxis: axis(24),
    },
  };
}

// After a move, each plot is put on the screen before the next is begun.
const waiting = new Set();
let isShowing = false;

function takeTurn(plot) {
  if (plot) waiting.add(plot);
  for (const next of waiting) {
    if (isShowing) return;
    waiting.delete(next);
    isShowing = next.draw();
    if (isShowing) requestAnimationFrame(() => setTimeout(() => ((isShowing = false), takeTurn())));
  }
}

class Plot {
  constructor(parent) {
    this.frame = parent.appendChild(document.createElement("div"));
    this.frame.className = "plot";
    this.frame.role = "figure";
    this.canvas = this.frame.appendChild(document.createElement("div"));
    this.watchers = [ResizeObserver, IntersectionObserver].map((Kind) => new Kind(() => this.ask()));
    this.watchers.forEach((watcher) => watcher.observe(this.frame));
  }

  async show(data, clicked) {
    Object.assign(this, { data, clicked });
    this.frame.ariaLabel = data.title;
    this.frame.style.height = `${data.height}px`;
    if (!window.Plotly) await import(new URL(data.library, location.href));
    this.ask();
  }

  ask() {
    clearTimeout(this.timer);
    if (!window.Plotly) return;
    const { top, bottom } = this.frame.getBoundingClientRect();
    if (bottom > 0 && top < innerHeight) takeTurn(this);
    else this.timer = setTimeout(() => takeTurn(this), LATER_MS);
  }

  // Returns whether an earlier picture was replaced.
  draw() {
    const { clientWidth: width, clientHeight: height } = this.frame;
    if (!width) return false;
    const small = this.data.small && document.fullscreenElement !== this.frame;
    const look = { width, height, template: template(this.frame, small), ...(small && SMALL) };
    const [was, now] = [this.drawn, { look: JSON.stringify(look), figure: this.data.figure }];
    if (now.look === was?.look && now.figure === was?.figure) return false;
    const { data, layout } = JSON.parse(now.figure);
    this.drawn = { ...now, traces: JSON.stringify(data) };
    // Plotly works everything out again unless it is handed the very objects that it has.
    if (now.look === was?.look) look.template = this.canvas.layout.template;
    const traces = this.drawn.traces === was?.traces ? this.canvas.data : data;
    Plotly.react(this.canvas, traces, { ...layout, ...look }, (this.config ??= this.toolbar()));
    if (was) return true;
    this.canvas.on("plotly_click", ({ points: [point] }) => {
      if (this.data.clickable && point?.customdata) this.clicked(point.customdata);
    });
    return false;
  }

  toolbar() {
    const fullScreen = {
      name: "Full screen",
      icon: FULL_SCREEN_ICON,
      click: () => (document.fullscreenElement ? document.exitFullscreen() : this.frame.requestFullscreen()),
    };
    const save = { name: "Save as a picture", icon: Plotly.Icons.camera, click: () => this.save() };
    return {
      displaylogo: false,
      showSendToCloud: false,
      modeBarButtonsToRemove: UNUSED_BUTTONS,
      modeBarButtonsToAdd: document.fullscreenEnabled ? [save, fullScreen] : [save],
    };
  }

  // Plotly's own button would save a small plot as it is drawn, with no legend.
  save() {
    const { data, layout } = JSON.parse(this.data.figure);
    // A picture cannot load the page's font.
    const font = { ...layout.font, family: "sans-serif" };
    const figure = { data, layout: { ...layout, font, template: template(this.frame, false) } };
    const filename = this.data.title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
    const height = Math.max(560, this.data.height);
    Plotly.downloadImage(figure, { format: "png", width: 900, height, scale: 2, filename });
  }

  remove() {
    clearTimeout(this.timer);
    this.watchers.forEach((watcher) => watcher.disconnect());
    window.Plotly?.purge(this.canvas);
  }
}

export default async function ({ parentElement, data, setTriggerValue }) {
  const plot = (parentElement.plot ??= new Plot(parentElement));
  await plot.show(data, (customdata) => setTriggerValue("point", customdata));
  return () => parentElement.isConnected || plot.remove();
}
