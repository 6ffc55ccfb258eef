// The file's values from a PNG of unfiltered rows, at its full depth.
async function readPicture(id) {
  const bytes = Uint8Array.from(atob(byId(id).href.split(",")[1]), letter => letter.charCodeAt(0));
  const file = new DataView(bytes.buffer), packed = [];
  for (let at = 8; at < bytes.length; at += 12 + file.getUint32(at)) {
    const kind = String.fromCharCode(...bytes.subarray(at + 4, at + 8));
    if (kind === "IDAT") packed.push(bytes.subarray(at + 8, at + 8 + file.getUint32(at)));
  }
  const stream = new Blob(packed).stream().pipeThrough(new DecompressionStream("deflate"));
  const rows = new DataView(await new Response(stream).arrayBuffer());
  const width = file.getUint32(16), height = file.getUint32(20);
  const size = bytes[24] / 8, channels = bytes[25] ? 3 : 1;
  const values = new Float64Array(width * height * channels).map((_, i) => {
    const at = size * i + Math.floor(i / (width * channels)) + 1;
    return data.levels.offset + data.levels.step * (size > 1 ? rows.getUint16(at) : rows.getUint8(at));
  });
  return { width, height, channels, values };
}

function compare(given, denoised) {
  const { width, height, channels } = given, view = byId("view"), pen = view.getContext("2d");
  const mode = () => document.querySelector("[name=mode]:checked").value;
  const shown = {}, centre = { x: width / 2, y: height / 2 };
  let zoom = 1;  // screen pixels for each of the picture's

  function painted(values, black, white) {
    const canvas = Object.assign(element("canvas"), { width, height });
    const image = new ImageData(width, height);
    for (let i = 0; i < image.data.length; i++) {
      const value = values[(i >> 2) * channels + (i & 3) % channels];
      image.data[i] = (i & 3) === 3 ? 255 : 255 * (value - black) / (white - black);
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }

  function setContrast() {
    const range = [byId("black").valueAsNumber, byId("white").valueAsNumber];
    shown.given = painted(given.values, ...range);
    shown.denoised = painted(denoised.values, ...range);
    draw();
  }

  const corner = () => [view.width / 2 - zoom * centre.x, view.height / 2 - zoom * centre.y].map(Math.round);

  function draw() {
    view.width = Math.round(view.clientWidth * devicePixelRatio);
    view.height = Math.round(view.clientHeight * devicePixelRatio);
    pen.imageSmoothingEnabled = zoom < 1;
    const put = canvas => pen.drawImage(canvas, ...corner(), zoom * width, zoom * height);
    put(shown[mode()] ?? shown.denoised);
    if (mode() === "wipe") {
      const edge = Math.round(byId("wipe").value * view.width);
      pen.fillStyle = "#fc0";
      pen.fillRect(edge, 0, 1, view.height);
      pen.rect(0, 0, edge, view.height);
      pen.clip();
      put(shown.given);
    }
    byId("wipe").style.visibility = mode() === "wipe" ? "" : "hidden";
    byId("zoom").value = `${100 * zoom}%`;
    byId("scale").textContent = {
      wipe: "Given on the left, denoised on the right.",
      removed: `Given less denoised, from −${digits(data.levels.removed)} (black) to +${digits(data.levels.removed)} levels (white). It should look like noise alone.`,
    }[mode()] ?? "";
  }

  function zoomBy(factor) {
    zoom = Math.min(64, Math.max(1 / 8, zoom * factor));
    draw();
  }

  const removed = given.values.map((value, i) => value - denoised.values[i]);
  shown.removed = painted(removed, -data.levels.removed, data.levels.removed);
  const decimals = Math.min(100, Math.max(0, 3 - Math.floor(Math.log10(data.levels.shown[1] - data.levels.shown[0]))));
  ["black", "white"].forEach((id, end) => {
    byId(id).value = Number(data.levels.shown[end].toFixed(decimals));
    byId(id).oninput = setContrast;
  });
  document.querySelectorAll("[name=mode], #wipe").forEach(input => input.oninput = draw);
  byId("in").onclick = () => zoomBy(2);
  byId("out").onclick = () => zoomBy(1 / 2);
  view.onwheel = event => {
    if (document.activeElement !== view) return;  // until then the wheel scrolls the page
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? 2 : 1 / 2);
  };
  view.onpointerdown = event => view.setPointerCapture(event.pointerId);
  view.onpointermove = event => {
    if (event.buttons) {
      centre.x -= event.movementX * devicePixelRatio / zoom;
      centre.y -= event.movementY * devicePixelRatio / zoom;
      draw();
    }
    const [x, y] = [event.offsetX, event.offsetY].map((at, i) => Math.floor((at * devicePixelRatio - corner()[i]) / zoom));
    const at = ({ values }) => [...values.subarray((y * width + x) * channels).subarray(0, channels)].map(v => Number(v.toPrecision(6))).join(", ");
    const inside = x >= 0 && y >= 0 && x < width && y < height;
    byId("values").value = inside ? `Here ${at(given)} became ${at(denoised)}.` : "";
  };
  view.onkeydown = event => {
    if (event.key !== " ") return;
    event.preventDefault();
    document.querySelector(`[value=${mode() === "given" ? "denoised" : "given"}]`).checked = true;
    draw();
  };
  addEventListener("resize", draw);
  setContrast();
  while (2 * zoom * width <= view.width && 2 * zoom * height <= view.height && zoom < 64) zoomBy(2);
  view.focus({ preventScroll: true });
}

Promise.all(["given", "denoised"].map(readPicture)).then(pictures => compare(...pictures));
