// The connection to Redis. It fails at once if Redis can't be used, and from then on waits for it, and says why.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Redis } from "ioredis";
import { InputError, messageOf } from "../tensor/input-error.js";

const PULSE = { key: "equifuzz:pulse", milliseconds: 1000 };
const SPARE_KEY = "bull:equifuzz:spare";

/** Without the user and the password. */
export const addressOf = (url: string): string => new URL(url).host;

/** A password that can't be percent-decoded is meant as it stands. */
function withLiteralPercents(url: string): string {
  const [login] = /^.*@/s.exec(url) ?? [""];
  try {
    decodeURIComponent(login);
    return url;
  } catch {
    return login.replaceAll("%", "%25") + url.slice(login.length);
  }
}

/** A server that is out of memory, or read-only, still answers everything but a write. */
const pulse = (redis: Redis): Promise<unknown> => redis.set(PULSE.key, "", "PX", PULSE.milliseconds);

const DENIAL = /^NOPERM|\bACL\b|executing the script can't/;

/** The queue's library retries what is denied without a word, so each denial is told once. */
class WatchedRedis extends Redis {
  onDenial?: (message: string) => void;
  readonly #told = new Set<string>();

  override sendCommand(command: Command, ...rest: [stream?: Parameters<Redis["sendCommand"]>[1]]): unknown {
    command.promise.catch((error: unknown) => {
      const [message] = messageOf(error).split(" script: ");
      if (DENIAL.test(message) && this.#told.size < this.#told.add(message).size) this.onDenial?.(message);
    });
    return super.sendCommand(command, ...rest);
  }
}

/** Tries each thing that the queue will do. What else goes wrong is for the pulse to find. */
async function requireRights(redis: Redis): Promise<void> {
  const script = "return redis.call('EXISTS', KEYS[1])";
  const needs: Record<string, () => Promise<unknown>> = {
    INFO: () => redis.info("server"),
    "the keys equifuzz:*": () => redis.get(PULSE.key),
    "the keys bull:equifuzz:*": () => redis.del(SPARE_KEY),
    EVAL: () => redis.eval(script, 1, SPARE_KEY),
    EVALSHA: () => redis.evalsha(createHash("sha1").update(script).digest("hex"), 1, SPARE_KEY),
    BZPOPMIN: () => redis.bzpopmin(SPARE_KEY, 0.01),
  };
  for (const [need, attempt] of Object.entries(needs))
    await attempt().catch((error: unknown) => {
      // A server without ACLs may have renamed a command away.
      if (DENIAL.test(messageOf(error)) || messageOf(error).includes("unknown command"))
        throw new Error(`the queue needs ${need}: ${messageOf(error)}`);
    });
}

async function watch(redis: Redis, note: (news: string) => void): Promise<void> {
  let trouble: string | undefined;
  const report = (now?: string): void => {
    if (now !== trouble && redis.status !== "end")
      note(now ? `can't be used, so the work waits: ${now}` : "works again");
    trouble = now;
  };
  redis.on("reconnecting", () => report("the connection is lost"));
  while (redis.status !== "end") {
    await sleep(PULSE.milliseconds, undefined, { ref: false });
    report(await pulse(redis).then(() => undefined, messageOf));
  }
}

export async function connect(url: string, note: (line: string) => void): Promise<Redis> {
  // The client takes only a lower-case rediss:// for TLS, and would send the password in the clear for any other spelling.
  const redis = new WatchedRedis(withLiteralPercents(new URL(url).href), {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: () => 250,
  });
  let cause = "";
  redis.on("error", (error: Error) => (cause ||= error.message));
  try {
    await redis.connect();
    // The client's own SELECT may fail unnoticed, and leave it in database 0.
    if (redis.options.db) await redis.select(redis.options.db);
    await requireRights(redis);
    await pulse(redis);
  } catch (error) {
    redis.disconnect();
    const hint = cause.startsWith("WRONGPASS") && url.includes("%") ? " Write a % of the password as %25." : "";
    throw new InputError(`Redis at ${addressOf(url)} can't be used: ${cause || messageOf(error)}${hint}`);
  }
  const tell = (news: string): void => note(`Redis at ${addressOf(url)} ${news}`);
  redis.onDenial = (message) => tell(`denies what the queue needs: ${message}`);
  void watch(redis, tell);
  return redis;
}
