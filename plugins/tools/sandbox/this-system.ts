import { bubblewrap } from "./bubblewrap.ts";
import { seatbelt } from "./seatbelt.ts";

export const system = process.platform === "darwin" ? seatbelt : bubblewrap;
