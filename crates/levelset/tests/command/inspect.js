// Uses every control of a report, and says what the page then holds.
(async () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const drawn = () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  await drawn();
  const coloured = canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, i) => i % 4 === 0 && data[i + 3] > 200 && Math.abs(red - data[i + 2]) > 60);
  };
  const blank = all("canvas").filter(canvas => !coloured(canvas)).length;
  let [text, width] = [document.body.textContent, document.documentElement.scrollWidth];
  for (const menu of all("select")) {
    for (let index = 0; index < menu.length; index++) {
      menu.selectedIndex = index;
      menu.dispatchEvent(new Event("change"));
      if (menu.name === "colour") await drawn();
      text += document.querySelector(".legend").textContent;
      width = Math.max(width, document.documentElement.scrollWidth);
    }
  }
  all(".controls input, .controls button:not([name=save])").forEach(control => control.click());
  await drawn();
  all("script, noscript").forEach(hidden => text = text.replace(hidden.textContent, ""));
  const marks = all("canvas, svg path, svg polyline, td.on, td.track");
  return {
    text,
    blank,
    marks: marks.filter(mark => mark.getBoundingClientRect().width > 10).length,
    overflow: width - document.documentElement.clientWidth,
    clipped: all(".scroll, .cloud, .side, .verdicts").filter(box => box.scrollWidth > box.clientWidth + 1).length,
    injected: all("img, iframe, link[rel=stylesheet], [onerror], [onload], [data-injected]").length,
    scripts: all("script:not([type='application/json'])").length,
  };
})()
