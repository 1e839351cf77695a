# frozen_string_literal: true

require "active_support"
require "active_support/core_ext/numeric/time"
require "active_support/cache/redis_cache_store"
require "net/http"
require "webrick"

POOL = ActiveSupport.version < Gem::Version.new("7.1") ? { pool_size: 64 } : { pool: { size: 64 } }
Rails = Struct.new(:cache).new(ActiveSupport::Cache::RedisCacheStore.new(url: ENV.fetch("REDIS_URL"), **POOL))

Read = Struct.new(:key) do
  def load = Net::HTTP.get_response(URI("#{ENV.fetch('ORIGIN_URL')}/#{key}")).tap(&:value).body

  def value
    case ENV.values_at("EXAMPLE", "TTL_SECONDS").join("-")
    when "CASE" then SETTINGS
    end
  end
end

server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: ENV.fetch("PORT"), MaxClients: 500, AccessLog: [])
server.mount_proc("/") { |request, response| response.body = Read.new(request.path[1..]).value }
server.start
