// Lets a mirrored page use its modules. A browser loads no module from a file: URL, but it does load classic
// scripts. So each module comes as text within a classic script and gets a blob: URL, and an import map leads
// from its address on the web to there.
({ files, imports, scopes }) => {
  const blobs = [];
  const scripts = files.map((href) => new URL(href, document.currentScript.src).href);

  window.mirroredModules = {
    define(file, type, source) {
      const { src } = document.currentScript;
      const url = JSON.stringify(new URL(file, src).href);
      const start = type === "text/javascript" ? `import.meta.url = ${url};` : "";
      blobs[scripts.indexOf(src)] = URL.createObjectURL(new Blob([start, source], { type }));
    },

    // A target is the number of one of the files, or else a URL.
    addImportMap() {
      const withBlobs = (targets) =>
        Object.fromEntries(Object.entries(targets).map(([name, target]) => [name, blobs[target] ?? target]));
      const map = document.createElement("script");
      map.type = "importmap";
      map.textContent = JSON.stringify({
        imports: withBlobs(imports),
        scopes: Object.fromEntries(Object.entries(scopes).map(([file, each]) => [blobs[file], withBlobs(each)])),
      });
      document.currentScript.after(map);
    },
  };

  for (const src of scripts) document.write(`<script src="${src}"></script>`);
  document.write("<script>mirroredModules.addImportMap()</script>");
}
