// Bluesky's own server and its identity directory, on loopback and with nothing to call outside.
import { randomBytes } from "node:crypto";
import net from "node:net";
import plc from "@did-plc/server";
import { PDS, envToCfg, envToSecrets } from "@atproto/pds";

const { FOLDER, PUBLIC_PORT } = process.env;

// Neither has a setting for its interface. Each takes a free port; the tests' relay holds the public one.
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...given) {
  return listen.call(this, 0, "127.0.0.1", ...given.filter((each) => typeof each === "function"));
};

const directory = await plc.PlcServer.create({ db: plc.Database.mock(), port: 0 }).start();
const env = {
  port: Number(PUBLIC_PORT),
  hostname: "localhost",
  devMode: true,
  dataDirectory: FOLDER,
  blobstoreDiskLocation: `${FOLDER}/blobs`,
  didPlcUrl: `http://localhost:${directory.address().port}`,
  serviceHandleDomains: [".test"],
  inviteRequired: false,
  crawlers: [],
  enableDidDocWithSession: true,
  jwtSecret: randomBytes(32).toString("hex"),
  adminPassword: randomBytes(16).toString("hex"),
  plcRotationKeyK256PrivateKeyHex: randomBytes(32).toString("hex"),
};
const server = await (await PDS.create(envToCfg(env), envToSecrets(env))).start();
console.log(server.address().port);
process.stdin.on("end", () => process.exit()).resume(); // so that it never outlives the tests
