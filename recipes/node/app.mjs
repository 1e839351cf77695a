// bentocache: a cache in each process in front of Redis, and a lock in each process.
import { once } from "node:events";
import { createServer } from "node:http";
import { BentoCache, bentostore } from "bentocache";
import { memoryDriver } from "bentocache/drivers/memory";
import { redisDriver } from "bentocache/drivers/redis";
import { Redis } from "ioredis";

const { PORT, REDIS_URL = "", ORIGIN_URL, TTL_SECONDS } = process.env;

// By default, ioredis holds commands until Redis is back. bentocache goes on after an error.
const connection = new Redis(REDIS_URL, { enableOfflineQueue: false, commandTimeout: 1000 });
await once(connection, "ready");
const shared = redisDriver({ connection });
const cache = new BentoCache({
  default: "tiers",
  stores: { tiers: bentostore().useL1Layer(memoryDriver({ maxItems: 10_000 })).useL2Layer(shared) },
});

/** @param {string} key */
async function load(key) {
  const response = await fetch(`${ORIGIN_URL}/${key}`);
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/** @param {string} key */
const get = (key) => cache.getOrSet({ key, ttl: `${TTL_SECONDS}s`, factory: () => load(key) });

createServer((request, response) => {
  get(String(request.url).slice(1)).then(
    (value) => response.end(value),
    (error) => response.writeHead(500).end(String(error)),
  );
}).listen(Number(PORT), "127.0.0.1");
