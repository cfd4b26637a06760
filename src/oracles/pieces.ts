export * from "./excerpt.js";
