// Downloads the signed report from Audit, and then shows the command that checks it. A report can take a while to make.
"use strict";

const REPORT_NAME = "hookledger-report.zip";
const report = document.getElementById("report");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

async function downloadReport(address) {
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(problemIn(new DOMParser().parseFromString(await reply.text(), "text/html")));
  const { calls, key, is_cosigned: isCosigned } = JSON.parse(reply.headers.get("Hookledger-Report"));
  const file = URL.createObjectURL(await reply.blob());
  element("a", { href: file, download: REPORT_NAME }).click();
  setTimeout(() => URL.revokeObjectURL(file), 60_000);
  report.replaceChildren(
    `The report has ${calls.toLocaleString("en")} call${calls === 1 ? "" : "s"}. Anyone can check it with this command:`,
    element("code", { className: "command", textContent: `hookledger verify ${REPORT_NAME} --key ${key}` }),
    "Send the key by another way than the file. ",
    isCosigned ? "The team's server has cosigned it. To check that too, add --witness and the server's key." : "No witness has cosigned it.",
  );
}

let isBeingMade = false;
document.addEventListener("click", async (event) => {
  const link = event.target.closest("#download-report");
  if (!link) return;
  event.preventDefault();
  if (isBeingMade) return;
  isBeingMade = true;
  report.replaceChildren(element("progress", { ariaLabel: "Progress" }), " Gathering the calls and signing the report…");
  await downloadReport(link.href).catch((error) => report.replaceChildren(`The report was not made. ${error.message}`));
  isBeingMade = false;
});

// What is said of a report would otherwise seem to be about the rows of the new filter.
filters?.addEventListener("input", () => isBeingMade || report.replaceChildren());
