const byId = id => document.getElementById(id);
const element = (tag, ...children) => {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
};
const peakOf = filter => Math.max(1e-30, ...filter.flat(2).map(Math.abs));
const digits = number => String(Number(number.toPrecision(4)));

function drawFilter(rows, peak) {
  const canvas = element("canvas");
  canvas.width = canvas.height = rows.length;
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) => row.forEach((value, x) => {
    const samples = [value].flat();
    pen.fillStyle = `rgb(${[0, 1, 2].map(c => 127.5 * (1 + samples[c % samples.length] / peak))})`;
    pen.fillRect(x, y, 1, 1);
  }));
  return canvas;
}

function select(subband) {
  buttons.forEach((button, m) => {
    button.setAttribute("aria-pressed", m === subband);
    button.tabIndex = m === subband ? 0 : -1;
  });
  const filter = data.filters[subband], peak = peakOf(filter);
  const title = `Bank D, layer ${data.layer}, subband ${subband}`;
  const parts = [element("strong", title), drawFilter(filter, peak)];
  if (data.atoms) {
    const row = (tag, cells) => element("tr", ...cells.map(cell => element(tag, cell)));
    const rows = data.atoms[subband].flatMap((atoms, c) => atoms.map((numbers, s) =>
      row("td", [drawFilter(data.atomPictures[subband][c][s], peak), c, ...numbers.map(digits)])));
    parts.push(element("table", row("th", ["atom", "channel", ...data.columns]), ...rows));
  }
  byId("detail").replaceChildren(...parts);
}

const buttons = data.filters.map((filter, subband) => {
  const button = element("button", drawFilter(filter, peakOf(filter)));
  button.title = `Subband ${subband}`;
  button.onclick = () => select(subband);
  button.onkeydown = event => {
    const next = subband + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -8, ArrowDown: 8 }[event.key];
    if (!buttons[next]) return;
    event.preventDefault();
    select(next);
    buttons[next].focus();
  };
  return button;
});
byId("filters").append(...buttons);
select(0);
