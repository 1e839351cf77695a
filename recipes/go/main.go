// Go's singleflight: one goroutine in each process loads, and the others share its value or its error.
package main

import (
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/gomodule/redigo/redis"
	"golang.org/x/sync/singleflight"
)

var (
	pool    = redis.Pool{MaxIdle: 64, Dial: dial}
	flights singleflight.Group
)

// Without the timeouts, a frozen Redis would hold every request.
func dial() (redis.Conn, error) {
	return redis.DialURL(os.Getenv("REDIS_URL"), redis.DialConnectTimeout(time.Second), redis.DialReadTimeout(time.Second))
}

// An error from Redis counts as a miss, and a failed store is dropped.
func get(key string) ([]byte, error) {
	cache := pool.Get()
	defer cache.Close()
	if value, err := redis.Bytes(cache.Do("GET", key)); err == nil {
		return value, nil
	}
	value, err, _ := flights.Do(key, func() (any, error) {
		value, err := load(key)
		if err == nil {
			cache.Do("SET", key, value, "EX", os.Getenv("TTL_SECONDS"))
		}
		return value, err
	})
	return value.([]byte), err
}

func load(key string) ([]byte, error) {
	response, err := http.Get(os.Getenv("ORIGIN_URL") + "/" + key)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	return io.ReadAll(response.Body)
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if value, err := get(r.URL.Path[1:]); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			w.Write(value)
		}
	})))
}
