# frozen_string_literal: true

# Rails.cache.fetch with race_condition_ttl: the first reader after expiry extends the old value, and loads.
require "active_support"
require "active_support/core_ext/numeric/time"
require "active_support/cache/redis_cache_store"
require "net/http"
require "webrick"

# Before Rails 7.1, all threads take turns on one connection unless you ask for a pool.
POOL = ActiveSupport.version < Gem::Version.new("7.1") ? { pool_size: 64 } : { pool: { size: 64 } }
CACHE = ActiveSupport::Cache::RedisCacheStore.new(url: ENV.fetch("REDIS_URL"), **POOL)
TTL = Integer(ENV.fetch("TTL_SECONDS")).seconds

def get(key)
  CACHE.fetch(key, expires_in: TTL, race_condition_ttl: 10.seconds) do
    Net::HTTP.get_response(URI("#{ENV.fetch('ORIGIN_URL')}/#{key}")).tap(&:value).body
  end
end

server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: ENV.fetch("PORT"), MaxClients: 500, AccessLog: [])
server.mount_proc("/") { |request, response| response.body = get(request.path.delete_prefix("/")) }
server.start
