// imgpress.min.js is built from the package's source, so it has the same types.
export * from "../../clients/js/src/index.js";
export * from "../../clients/js/src/element/index.js";
