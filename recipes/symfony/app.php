<?php
// Symfony Cache: XFetch with beta 1, under one of 25 file locks on each host.

declare(strict_types=1);

// Debian's packages are on the include path. With Composer this is vendor/autoload.php.
require 'Symfony/Component/Cache/autoload.php';

use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Component\Cache\LockRegistry;
use Symfony\Contracts\Cache\ItemInterface;

function get(string $key): string
{
    // A lazy connection fails inside the adapter, which takes that for a miss.
    $redis = RedisAdapter::createConnection(getenv('REDIS_URL'), ['lazy' => true, 'timeout' => 1, 'read_timeout' => 1]);
    $cache = new RedisAdapter($redis);
    // The lock is on by default under PHP-FPM, but off on the command line.
    $cache->setCallbackWrapper(LockRegistry::compute(...));

    return $cache->get($key, function (ItemInterface $item) use ($key): string {
        $item->expiresAfter((int) getenv('TTL_SECONDS'));

        return @file_get_contents(getenv('ORIGIN_URL')."/$key") ?: throw new RuntimeException('the load failed');
    });
}

// Only the probe needs this. Symfony locks its own source files, but each copy stands for a host with files of its
// own. The names are fixed, because under PHP-FPM this runs for each request, and all must lock the same files.
$lockFiles = array_map(fn (int $number): string => sys_get_temp_dir()."/symfony-lock-$number", range(1, 25));
array_map(touch(...), $lockFiles);
LockRegistry::setFiles($lockFiles);

// One process for each request, as under PHP-FPM. Classes are compiled once, before the forks.
(new RedisAdapter(RedisAdapter::createConnection(getenv('REDIS_URL'))))->get('warm-up', fn (): int => 1);
pcntl_signal(SIGCHLD, SIG_IGN);
$backlog = stream_context_create(['socket' => ['backlog' => 512]]);
$server = stream_socket_server('tcp://127.0.0.1:'.getenv('PORT'), context: $backlog);
while ($client = stream_socket_accept($server, -1)) {
    if (0 === pcntl_fork()) {
        $path = explode(' ', (string) stream_get_line($client, 8192, "\r\n\r\n"))[1] ?? exit;
        try {
            fwrite($client, "HTTP/1.0 200 OK\r\n\r\n".get(substr($path, 1)));
        } catch (Throwable $error) {
            fwrite($client, "HTTP/1.0 500 Error\r\n\r\n".$error->getMessage());
        }
        fclose($client);
        exit;
    }
    fclose($client);
}
