import static java.util.concurrent.TimeUnit.*;

import com.github.benmanes.caffeine.cache.*;
import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.util.concurrent.Executors;

public final class Host {
    public static void main(String[] args) throws Exception {
        CacheLoader<String, byte[]> load = path -> {
            try (var body = URI.create(System.getenv("ORIGIN_URL") + path).toURL().openStream()) {
                return body.readAllBytes();
            }
        };
        LoadingCache<String, byte[]> cache = switch (System.getenv("EXAMPLE") + "-" + System.getenv("TTL_SECONDS")) {
            case "CASE" -> SETTINGS;
            default -> throw new IllegalArgumentException();
        };
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT"))), 512);
        server.createContext("/", exchange -> {
            try (exchange) {
                byte[] value = cache.get(exchange.getRequestURI().getPath());
                exchange.sendResponseHeaders(200, value.length);
                exchange.getResponseBody().write(value);
            }
        });
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
    }
}
