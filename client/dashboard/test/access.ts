// Who may use a dashboard, and what it says to wrong requests.
import assert from "node:assert/strict";
import { request } from "node:http";
import { before, describe, it } from "node:test";
import { addressOf, type Child, type Rig } from "./rig";

const LIST = "/call/jvmtap.v1.JvmtapService.ListJvms";

export function describeAccess(rig: Rig): void {
  void describe("access", () => {
    const daemon = `${rig.dir}/api.sock`;
    let dashboard: Child;
    let token = "";
    let user: Record<string, string> = {};

    const send = (path: string, headers: Record<string, string>, body = "{}", method = "POST") =>
      new Promise<{ status?: number; text: string }>((resolve, reject) => {
        request(new URL(path, addressOf(dashboard)), { method, headers }, (reply) => {
          let text = "";
          reply.on("data", (part: Buffer) => (text += part.toString()));
          reply.on("end", () => resolve({ status: reply.statusCode, text }));
        })
          .on("error", reject)
          .end(body);
      });
    const statusOf = async (...args: Parameters<typeof send>) => (await send(...args)).status;
    const printedToken = () => `Bearer ${addressOf(dashboard).hash.replace("#token=", "")}`;

    before(async () => {
      dashboard = await rig.dashboard([daemon]);
      token = printedToken();
      const key = (await send("/session", { Authorization: token })).text;
      user = { Authorization: `Bearer ${key}`, "Jvmtap-Daemon": daemon };
      await dashboard.said("For another");
    });

    void it("takes a token once, and answers only with the key", async () => {
      assert.match((await send(LIST, user)).text, /"name":"ledger"/);
      assert.equal(await statusOf("/session", { Authorization: token }), 401);
      assert.notEqual(printedToken(), token);
      for (const Authorization of ["", "Bearer ", token, printedToken()]) {
        for (const path of [LIST, "/flame", LIST.replace("call", "survey")])
          assert.equal(await statusOf(path, { ...user, Authorization }), 401);
      }
    });

    void it("refuses other sites' Host and Origin, even with the key", async () => {
      const { origin, port } = addressOf(dashboard);
      assert.equal(await statusOf(LIST, { ...user, Origin: origin }), 200);
      assert.equal(await statusOf(LIST, { ...user, Host: `localhost:${port}` }), 200);
      for (const Host of [`other.example:${port}`, `127.0.0.1.other.example:${port}`]) {
        assert.equal(await statusOf(LIST, { ...user, Host, Origin: `http://${Host}` }), 403);
        assert.equal(await statusOf("/", { Host }, "", "GET"), 403);
      }
      for (const Origin of ["http://other.example", "http://127.0.0.1:1", "null"]) {
        assert.equal(await statusOf(LIST, { ...user, Origin }), 403);
        assert.equal(await statusOf("/session", { Authorization: printedToken(), Origin }), 403);
      }
    });

    void it("names what is wrong with a request", async () => {
      const answer = async (...args: Parameters<typeof send>) => (await send(...args)).text;
      assert.match(
        await answer(LIST, { ...user, "Jvmtap-Daemon": `${rig.dir}/agent.sock` }),
        /not given that daemon/,
      );
      assert.match(await answer("/call/jvmtap.v1.JvmtapService.Watch", user), /no such unary call/);
      assert.match(await answer("/survey/jvmtap.v1.JvmtapService.ResetAgent", user), /only a read/);
      assert.match(await answer(LIST, user, '{"colour":1}'), /colour/);
      assert.equal(await statusOf(LIST, { ...user, "Content-Length": "70000" }, ""), 413);
      assert.throws(
        () => rig.cli("dashboard", "--port", addressOf(dashboard).port),
        /in use; try another --port/,
      );
      assert.throws(() => rig.cli("dashboard", "--port", "70000"), /at most 65535/);
    });
  });
}
