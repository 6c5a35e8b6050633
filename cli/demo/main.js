// Signs in, and takes files from the picker, a drop or a paste.

import { signIn } from "./api.js";
import { find, runUserAction } from "./dom.js";
import { refreshGallery } from "./gallery.js";
import { refreshStorage } from "./storage.js";
import { addUploads } from "./uploads.js";

const picker = find("#picker", HTMLInputElement);
const options = find("#options", HTMLFormElement);
const signedIn = signIn();

/** @param {FileList | null | undefined} chosen */
function uploadFiles(chosen) {
  const files = [...(chosen ?? [])];
  const fields = [...new FormData(options)].map(([name, value]) => [name, String(value).trim()]);
  runUserAction(async () => {
    await signedIn;
    addUploads(files, Object.fromEntries(fields.filter(([, value]) => value)));
  });
}

picker.addEventListener("change", () => {
  uploadFiles(picker.files);
  // Without this, choosing the same file again (to try other options) would fire no "change" event.
  picker.value = "";
});
addEventListener("paste", (event) => uploadFiles(event.clipboardData?.files));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  uploadFiles(event.dataTransfer?.files);
});

runUserAction(async () => {
  await signedIn;
  await Promise.all([refreshStorage(), refreshGallery()]);
});
