// Obsidian Git's mobile client is isomorphic-git. This runs one of its steps: `clone URL` or `sync`, in a folder.
const fs = require("fs");
const git = require("isomorphic-git");
const http = require("isomorphic-git/http/node");

const [step, url] = process.argv.slice(2);
const author = { name: "Phone", email: "phone@example.edu" };
const repo = { fs, http, dir: ".", author, onAuth: () => ({ username: "phone", password: process.env.TOKEN }) };

async function sync() {
  for (const [filepath, , present] of await git.statusMatrix(repo)) await git[present ? "add" : "remove"]({ ...repo, filepath });
  await git.commit({ ...repo, message: "vault backup" });
  await git.pull(repo);
  await git.push({ ...repo, onMessage: console.log });
}

(step === "clone" ? git.clone({ ...repo, url }) : sync()).catch((error) => {
  console.log(error.message);
  process.exitCode = 1;
});
