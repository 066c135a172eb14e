import type { Plugin } from "../../../core/index.ts";
import { edit } from "./edit.ts";
import { grep } from "./grep.ts";
import { list } from "./list.ts";
import { read } from "./read.ts";
import { write } from "./write.ts";

const files: Plugin = (annal) => {
  annal.tool(read);
  annal.tool(list);
  annal.tool(grep);
  annal.tool(write);
  annal.tool(edit);
};

export default files;
