// Obsidian Git's mobile client is isomorphic-git. This runs one of its steps: `clone URL` or `sync [mine]`, in a folder.
const fs = require("fs");
const diff3 = require("diff3");
const git = require("isomorphic-git");
const http = require("isomorphic-git/http/node");

const [step, option] = process.argv.slice(2);
const author = { name: "Phone", email: "phone@example.edu" };
const repo = { fs, http, dir: ".", author, onAuth: () => ({ username: "phone", password: process.env.TOKEN }) };

// Resolves each conflict for the phone's side, as the plugin's "ours" strategy does.
function keepMine({ contents }) {
  const [base, mine, theirs] = contents.map((text) => text.split(/(?<=\n)/));
  const lines = diff3(mine, base, theirs).flatMap((part) => part.ok ?? part.conflict.a);
  return { cleanMerge: true, mergedText: lines.join("") };
}

async function sync() {
  for (const [filepath, , present] of await git.statusMatrix(repo)) await git[present ? "add" : "remove"]({ ...repo, filepath });
  await git.commit({ ...repo, message: "vault backup" });
  await git.fetch(repo);
  await git.merge({ ...repo, theirs: "origin/main", mergeDriver: option === "mine" ? keepMine : undefined });
  await git.checkout(repo);
  await git.push({ ...repo, onMessage: console.log });
}

(step === "clone" ? git.clone({ ...repo, url: option }) : sync()).catch((error) => {
  console.log(error.message);
  process.exitCode = 1;
});
