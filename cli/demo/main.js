// Takes files from the picker, a drop or a paste.

import { find } from "./dom.js";
import { refreshGallery } from "./gallery.js";
import { runUserAction } from "./notice.js";
import { readOptions } from "./options.js";
import { refreshStorage } from "./storage.js";
import { addUploads } from "./uploads.js";

const picker = find("#picker", HTMLInputElement);

/** @param {FileList | null | undefined} chosen */
function uploadFiles(chosen) {
  const files = [...(chosen ?? [])];
  if (files.length > 0) runUserAction(async () => addUploads(files, readOptions()));
}

function uploadChosenFiles() {
  uploadFiles(picker.files);
  // Without this, choosing the same file again (to try other options) would fire no "change" event.
  picker.value = "";
}

picker.addEventListener("change", uploadChosenFiles);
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

// Files may have been chosen while the page was signing in.
uploadChosenFiles();
runUserAction(() => Promise.all([refreshStorage(), refreshGallery()]));
