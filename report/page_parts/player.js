// Plays the chosen showing's clips together. The first clip is the clock, and the others are held to it.
const { showings, media, opening } = JSON.parse(document.getElementById("data").textContent);
const player = document.getElementById("player");
const [chooser, playButton, slider] = player.querySelector(".controls").children;
const DRIFT_SECONDS = 0.04;
let videos = [];
let playing = true;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function show(index) {
  const { clips, plot, lines, updates } = showings[index];
  chooser.selectedIndex = index;
  for (const video of videos) video.pause();
  videos = clips.map(([, file]) => element("video", { src: media[file], muted: true, playsInline: true }));
  const figures = clips.map(([caption], i) => element("figure", {}, videos[i], element("figcaption", {}, caption)));
  document.getElementById("clips").replaceChildren(...figures);
  document.getElementById("lines").replaceChildren(...lines.map((line) => element("p", { className: "hint" }, line)));
  document.getElementById("plot").hidden = plot === null;
  if (plot !== null) document.getElementById("plot").src = media[plot];
  drawUpdates(updates);
}

function drawUpdates(frames) {
  const figure = document.getElementById("updates");
  figure.hidden = frames.length === 0;
  const pen = figure.querySelector("canvas").getContext("2d");
  const [left, top, width, height] = [70, 10, 630, 190];
  const last = frames.reduce((a, b) => Math.max(a, b), 1);
  pen.reset();
  pen.scale(2, 2);
  pen.font = "12px system-ui, sans-serif";
  pen.strokeRect(left - 4, top - 4, width + 8, height + 8);
  pen.textAlign = "center";
  pen.fillText(`update, from 1 to ${frames.length}`, left + width / 2, top + height + 24);
  pen.textAlign = "right";
  for (const frame of [0, Math.round(last / 2), last]) {
    pen.fillText(`frame ${frame}`, left - 10, top + height * (1 - frame / last) + 4);
  }
  pen.fillStyle = "#3c82dc";
  frames.forEach((frame, order) => {
    pen.fillRect(left + (width * (order + 0.5)) / frames.length - 1.5, top + height * (1 - frame / last) - 1.5, 3, 3);
  });
}

function seek(seconds) {
  for (const video of videos) video.currentTime = seconds;
}

function setPlaying(wanted) {
  playing = wanted;
  playButton.textContent = playing ? "Pause" : "Play";
  for (const video of videos) video.pause();
  seek(videos[0].currentTime);
}

function keepInStep() {
  requestAnimationFrame(keepInStep);
  if (!playing || !videos.length || videos.some((video) => video.seeking || video.readyState < video.HAVE_CURRENT_DATA)) return;
  const now = videos[0].currentTime;
  slider.value = now / videos[0].duration;
  if (videos.some((video) => video.ended)) seek(0);
  else if (videos.some((video) => Math.abs(video.currentTime - now) > DRIFT_SECONDS)) seek(now);
  // play() rejects when a pause or another choice interrupts it, which is no fault.
  else for (const video of videos) if (video.paused) video.play().catch(() => {});
}

chooser.addEventListener("change", () => show(chooser.selectedIndex));
playButton.addEventListener("click", () => setPlaying(!playing));
slider.addEventListener("input", () => {
  setPlaying(false);
  seek(slider.value * (videos[0].duration || 0));
});
for (const cell of document.querySelectorAll("[data-showing]")) {
  cell.addEventListener("click", () => {
    show(Number(cell.dataset.showing));
    player.scrollIntoView();
  });
}
show(opening);
keepInStep();
