case $EXAMPLE-$TTL_SECONDS in
CASE) settings='SETTINGS' ;;
esac
# The settings end in a comment that says what to add to proxy_cache_path.
inactive=$(echo "$settings" | grep -o 'inactive=[0-9]*s')
cat >"$TMPDIR/nginx.conf" <<CONF
daemon off; master_process off; pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
    proxy_cache_path cache keys_zone=pages:1m $inactive;
    server {
        listen 127.0.0.1:$PORT;
        location / {
            proxy_pass $ORIGIN_URL;
            proxy_cache pages;
            $settings
        }
    }
}
CONF
PATH=$PATH:/usr/sbin exec nginx -p "$TMPDIR" -c nginx.conf -e stderr
