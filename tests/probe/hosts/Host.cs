using Microsoft.Extensions.Caching.StackExchangeRedis;
using ZiggyCreatures.Caching.Fusion;
using ZiggyCreatures.Caching.Fusion.Serialization.SystemTextJson;

string Setting(string name) => Environment.GetEnvironmentVariable(name);

var options = $"{Setting("EXAMPLE")}-{Setting("TTL_SECONDS")}" switch
{
    "CASE" => SETTINGS,
    _ => throw new ArgumentException(),
};
var redis = new Uri(Setting("REDIS_URL"));
// By default, StackExchange.Redis holds commands until Redis is back.
var connection = StackExchange.Redis.ConfigurationOptions.Parse($"{redis.Authority},password={redis.UserInfo[1..]}");
connection.BacklogPolicy = StackExchange.Redis.BacklogPolicy.FailFast;
var cache = new FusionCache(new FusionCacheOptions()).SetupDistributedCache(
    new RedisCache(new RedisCacheOptions { ConfigurationOptions = connection }),
    new FusionCacheSystemTextJsonSerializer());
var origin = new HttpClient { BaseAddress = new Uri(Setting("ORIGIN_URL")) };

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
var app = builder.Build();
app.MapGet("/{key}", async (string key) => await cache.GetOrSetAsync<string>(key, _ => origin.GetStringAsync(key), options));
app.Run($"http://127.0.0.1:{Setting("PORT")}");
