// The table of findings.
"use strict";

function adviceNote(check) {
  return element("p", { class: "note" }, element("b", {}, `${check.title}. `), check.advice);
}

async function findingsView(parameters) {
  const [checks, names] = await Promise.all([loadChecks(), loadColumn("findings", "check")]);
  const severities = names.map((name) => checks.get(name).severity);
  const columns = {
    severity: {
      label: "Severity",
      load: () => severities,
      show: (severity) => badge(severity, severity),
      order: (severity) => SEVERITIES.indexOf(severity),
    },
    check: {
      label: "Check",
      load: () => names,
      show: (name) => checks.get(name).title,
      order: (name) => checks.get(name).title,
    },
    url: { label: "URL", load: loadFindingUrls, show: (url) => pageLink(url) },
    detail: { label: "Detail", load: () => loadColumn("findings", "detail") },
  };
  const checkOptions = Array.from(checks.values(), (check) => [check.name, check.title]);
  const definition = {
    view: "findings",
    noun: "finding",
    columns,
    shown: () => Object.keys(columns),
    searched: ["url", "detail"],
    menus: [
      { name: "severity", label: "Severity", options: anyOf(SEVERITIES), test: (row, value) => severities[row] === value },
      { name: "check", label: "Check", options: [["", "Any"], ...checkOptions], test: (row, value) => names[row] === value },
    ],
    scope: () => {
      const check = checks.get(parameters.get("check"));
      return { rows: rowsOf(names), note: check && adviceNote(check) };
    },
  };
  return [heading("Findings"), ...(await new DataTable(definition, parameters).render())];
}
