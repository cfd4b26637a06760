// The connection to Redis. It fails at once if Redis can't be used, and from then on waits for it, and says why.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { InputError, messageOf } from "../tensor/input-error.js";

const PULSE = { key: "equifuzz:pulse", milliseconds: 1000 };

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
  const redis = new Redis(withLiteralPercents(url), {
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
    await pulse(redis);
  } catch (error) {
    redis.disconnect();
    const hint = cause.startsWith("WRONGPASS") && url.includes("%") ? " Write a % of the password as %25." : "";
    throw new InputError(`Redis at ${addressOf(url)} can't be used: ${cause || messageOf(error)}${hint}`);
  }
  void watch(redis, (news) => note(`Redis at ${addressOf(url)} ${news}`));
  return redis;
}
