// The input's first word names a bug, and the rest is a value for it.
const bugs = {
  property(value) {
    return undefined[value];
  },
  library(value) {
    return JSON.parse(value);
  },
  deep(value) {
    return value ? bugs.deep(value.slice(1)) : new Array(-1);
  },
  endless(value) {
    return bugs.endless(value) + 1;
  },
  wrapped(value) {
    try {
      run(value);
    } catch (cause) {
      throw new Error(`cannot handle ${value}`, { cause });
    }
  },
  async rejected(value) {
    await null;
    throw new URIError(value);
  },
  string(value) {
    throw value;
  },
  heap(value) {
    for (const all = []; ; ) all.push(new Array(1e5).fill(value));
  },
  handled(value) {
    process.on("uncaughtException", () => bugs.reject(value));
    bugs.property(value);
  },
  hooked(value) {
    process.on("uncaughtException", (error) => {
      console.error("fatal:", error);
      process.exit(3);
    });
    run(value);
  },
  reject(value) {
    console.error(new Error(`not a valid input: ${value}`));
    process.exit(1);
  },
};

function run(text) {
  const [name, ...value] = text.split(" ");
  bugs[name](value.join(" "));
}

run(require("fs").readFileSync(process.argv[2], "utf8"));
