// Runs before the page's own script: grows the report to 1,000 layers, and once the page has drawn
// itself uses it as a reader would. What it sees replaces the document, as JSON.
const seen = { errors: [] };
addEventListener("error", (event) => seen.errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => seen.errors.push(event.blockedURI));
{
  const holder = document.getElementById("data");
  const data = JSON.parse(holder.textContent);
  const last = data.layers.at(-1);
  for (let position = data.layers.length; position < 1000; ++position) {
    const name = `filler${position}`;
    data.layers.push({ ...last, name, position, clipped: position / 1000 });
    data.observers.push({ ...data.observers[0], name, layer: position, members: [{ value: "", why: "" }] });
    data.kernels.push({ name, kernel: "k", ms: 0 });
  }
  holder.textContent = JSON.stringify(data);
}

addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const layerNames = () => texts("#layers tbody .name");
  const type = (text) => {
    all("#filter")[0].value = text;
    all("#filter")[0].dispatchEvent(new Event("input"));
  };
  try {
    seen.elements = all("*").length;
    seen.overflow = document.documentElement.scrollWidth - innerWidth;
    seen.summary = texts("#summary b");
    seen.firstPage = layerNames();
    seen.floats = texts("#floats tbody tr");
    seen.groups = texts("#groups tbody tr");
    seen.kernels = texts("#kernels tbody .name");
    seen.corners = all("#graph polyline")[0].points.length;
    seen.bands = all("#observers .band").filter((band) => band.getBBox().width > 0).length;

    all("#layers tbody .name")[0].click();
    seen.clicked = [layerNames(), texts("#observers figure .name")];
    type("FILLER99");
    seen.filtered = layerNames();
    type("");
    for (const _ of [1, 2]) all("#layers th button").at(-1).click();
    seen.mostClipped = layerNames()[0];
    while (all(".more").length) all(".more")[0].click();
    seen.allRows = layerNames().length;
    seen.foreign = all("img, iframe, a[href^=j], main script").length + (window.injected ?? 0);
  } catch (error) {
    seen.errors.push(String(error));
  }
  document.documentElement.textContent = encodeURIComponent(JSON.stringify(seen));
});
