<?php
// Laravel's cache, with the settings that `tune` prints. `Cache::flexible` came with Laravel 11.23.

declare(strict_types=1);

require 'Illuminate/Cache/autoload.php';
require_once 'Illuminate/Container/autoload.php';
require_once 'Illuminate/Redis/autoload.php';
require_once 'Predis/autoload.php';

use Illuminate\Cache\{RedisStore, Repository};
use Illuminate\Container\Container;
use Illuminate\Redis\RedisManager;
use Illuminate\Support\Defer\DeferredCallbackCollection;
use Illuminate\Support\Facades\Cache;

// The framework defines these two, and the cache's own packages do not.
function app(string $name): mixed
{
    return Container::getInstance()->make($name);
}

function rescue(callable $work): void
{
    try {
        $work();
    } catch (Throwable) {
    }
}

function connect(): RedisManager
{
    $url = parse_url(getenv('REDIS_URL'));
    $server = ['host' => $url['host'], 'port' => $url['port'], 'password' => $url['pass']];
    $redis = new RedisManager(Container::getInstance(), 'predis', ['default' => $server]);
    Cache::swap(new Repository(new RedisStore($redis)));

    return $redis;
}

function get(string $key): string
{
    $load = fn (): string => @file_get_contents(getenv('ORIGIN_URL')."/$key") ?: throw new RuntimeException('no value');

    return match (getenv('EXAMPLE').'-'.getenv('TTL_SECONDS')) {
        'CASE' => SETTINGS,
    };
}

// One process for each request, as under PHP-FPM. Classes are compiled once, before the forks.
Container::getInstance()->singleton(DeferredCallbackCollection::class);
$redis = connect();
Cache::flexible('warm-up', [0, 60], fn (): int => 1);
Cache::flexible('warm-up', [0, 60], fn (): int => 1);
app(DeferredCallbackCollection::class)->invoke();
$redis->connection()->disconnect();
pcntl_signal(SIGCHLD, SIG_IGN);
$backlog = stream_context_create(['socket' => ['backlog' => 512]]);
$server = stream_socket_server('tcp://127.0.0.1:'.getenv('PORT'), context: $backlog);
while ($client = stream_socket_accept($server, -1)) {
    if (0 === pcntl_fork()) {
        $path = explode(' ', (string) stream_get_line($client, 8192, "\r\n\r\n"))[1] ?? exit;
        connect();
        try {
            fwrite($client, "HTTP/1.0 200 OK\r\n\r\n".get(substr($path, 1)));
        } catch (Throwable $error) {
            fwrite($client, "HTTP/1.0 500 Error\r\n\r\n".$error->getMessage());
        }
        stream_socket_shutdown($client, STREAM_SHUT_WR);
        app(DeferredCallbackCollection::class)->invoke();
        // PHP's own shutdown takes longer than the request.
        posix_kill(getmypid(), SIGKILL);
    }
    fclose($client);
}
