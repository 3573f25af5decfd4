// The server renders all HTML. This script submits forms, uploads files, and inserts what the server sends.

const OFFLINE = "Folkmoot is not answering. If it was restarted, open the address that it printed in the terminal.";
const dialog = document.querySelector("#proof");
const proofContent = document.querySelector("#proof-content");
const narrowScreen = matchMedia("(width < 960px)");
let proofController;

/** Rejects with the server's own message if the response is an error. */
async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(OFFLINE)));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Replaces the error at the end of `container`. An empty `message` removes it. */
function showError(container, message) {
  container.querySelector(":scope > [role=alert]")?.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice failed", textContent: message });
  notice.setAttribute("role", "alert");
  container.append(notice);
}

async function submitForm(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.ariaBusy = "true";
  showError(form, "");
  try {
    const address = (await sendRequest(form.action, { method: "POST", body })).headers.get("Location");
    if (address) location.assign(address);
  } catch (error) {
    showError(form, error.message);
  }
  form.ariaBusy = null;
}

function followEvents(container) {
  let source;
  const connect = () => {
    source = new EventSource(container.dataset.events);
    source.onopen = () => showError(container, "");
    source.onerror = () => showError(container, OFFLINE);
    source.onmessage = ({ data }) => {
      for (const [id, html] of Object.entries(JSON.parse(data))) {
        const region = document.getElementById(id);
        if (region) region.innerHTML = html;
      }
    };
    source.addEventListener("done", ({ data }) => {
      source.close();
      if (JSON.parse(data)) location.replace(JSON.parse(data));
    });
  };
  // A browser allows six connections to a host, so a hidden tab gives its own up and catches up later.
  document.addEventListener("visibilitychange", () => {
    source?.close();
    if (!document.hidden) connect();
  });
  if (!document.hidden) connect();
}

async function openProof(link) {
  proofController?.abort();
  const { signal } = (proofController = new AbortController());
  selectClaim(link);
  proofContent.textContent = "Opening the source…";
  link.focus({ preventScroll: true });
  if (!dialog.open) narrowScreen.matches ? dialog.showModal() : dialog.show();
  try {
    const html = await (await sendRequest(link.href, { signal })).text();
    proofContent.replaceChildren(new DOMParser().parseFromString(html, "text/html").querySelector(".proof"));
    dialog.scrollTop = 0;
    scrollToQuote(proofContent.querySelector("section"));
  } catch (error) {
    if (signal.aborted) return;
    proofContent.replaceChildren();
    showError(proofContent, error.message);
  }
}

/** Scrolls only the dialog and its scrollers, never the answer beside them. */
function scrollToQuote(container) {
  const quote = container?.querySelector("rect") ?? container?.querySelector("mark, .cited");
  if (!quote) return;
  const box = quote.getBoundingClientRect();
  const scroller = quote.closest(".scroller");
  if (scroller && box.right > scroller.getBoundingClientRect().right) {
    scroller.scrollLeft += box.left - scroller.getBoundingClientRect().left - 16;
  }
  const overflow = box.bottom + 96 - dialog.getBoundingClientRect().bottom;
  if (overflow > 0 || box.top < 0) dialog.scrollTop += overflow;
}

function selectClaim(link) {
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  const parts = link?.closest(".answer")?.querySelectorAll(`.claim[data-claim="${link.dataset.claim}"]`) ?? [];
  for (const element of [...parts, link]) element?.classList.add("selected");
}

/** The link that follows `claim`. The same claim may also stand earlier in the answer. */
function findVerdictLink(claim) {
  const links = claim.closest(".answer").querySelectorAll(`a[data-claim="${claim.dataset.claim}"]`);
  return [...links].find((link) => claim.compareDocumentPosition(link) & Node.DOCUMENT_POSITION_FOLLOWING);
}

function handleClick(event) {
  const claim = getSelection().isCollapsed && event.target.closest(".claim[data-claim]");
  const link = claim ? findVerdictLink(claim) : event.target.closest("a[data-proof]");
  const page = event.target.closest("button.page");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    openProof(link);
  } else if (page) {
    page.ariaPressed = page.ariaPressed !== "true";
    scrollToQuote(page);
  }
}

function handleKey(event) {
  if (event.key === "Escape") dialog.close();
  if (event.key !== "Enter" || event.isComposing || event.shiftKey || !event.target.matches("textarea")) return;
  if (event.ctrlKey || event.metaKey || event.target.matches("[data-submit-on-enter]")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
}

async function uploadFiles(form, files) {
  const status = form.querySelector("[role=status]");
  const maxBytes = Number(form.dataset.maxBytes);
  const errors = [];
  for (const [index, file] of files.entries()) {
    status.textContent = `Copying ${file.name} (${index + 1} of ${files.length})`;
    try {
      // A browser reports a refusal in mid-upload as a lost connection.
      if (file.size > maxBytes) throw new Error(`${file.name} is larger than ${maxBytes / 1e6} MB.`);
      await sendRequest(`/sources/upload?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
    } catch (error) {
      errors.push(error.message);
    }
  }
  sessionStorage.setItem("uploadErrors", errors.join("\n"));
  location.reload();
}

function enableUploads(form) {
  showError(form, sessionStorage.getItem("uploadErrors"));
  sessionStorage.removeItem("uploadErrors");
  form.addEventListener("change", ({ target }) => uploadFiles(form, [...target.files]));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("dragging");
  });
  addEventListener("dragleave", () => form.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("dragging");
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      showError(form, "To add a directory, type its path above. Its files are then read where they are.");
    } else if (event.dataTransfer.files.length) {
      uploadFiles(form, [...event.dataTransfer.files]);
    }
  });
}

async function loadModels(select) {
  try {
    select.append(...(await (await sendRequest("/models")).json()).map((name) => new Option(name)));
  } catch (error) {
    showError(select.closest(".fields"), error.message);
  }
}

const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);

document.addEventListener("submit", submitForm);
document.addEventListener("click", handleClick);
document.addEventListener("keydown", handleKey);
dialog.addEventListener("close", () => {
  document.querySelector("a.selected")?.focus({ preventScroll: true });
  selectClaim(null);
});
document.querySelectorAll("[data-events]").forEach(followEvents);
document.querySelectorAll("#upload").forEach(enableUploads);
document.querySelector("#latest")?.scrollIntoView();
for (const select of document.querySelectorAll("select[name=model]")) {
  select.closest("details").addEventListener("toggle", () => loadModels(select), { once: true });
}
for (const time of document.querySelectorAll("time[datetime]")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
