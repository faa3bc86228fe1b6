for (const place of document.querySelectorAll(".plot")) {
  const { data, layout } = JSON.parse(place.querySelector("script").textContent);
  const { fontFamily, color } = getComputedStyle(place);
  layout.font = { family: fontFamily, color, size: 13 };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]] };
  Plotly.newPlot(place, data, layout, config);
}
