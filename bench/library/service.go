// The twin of examples/service.tn.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sort"
	"strconv"
	"strings"
	"sync"
)

type Task struct {
	ID    uint64   `json:"id"`
	Title string   `json:"title"`
	Done  bool     `json:"done"`
	Tags  []string `json:"tags"`
}

var (
	lock   sync.Mutex
	tasks  = map[uint64]Task{}
	lastID uint64
)

func answer(r *http.Request) (int, any) {
	id, _ := strconv.ParseUint(strings.TrimPrefix(r.URL.Path, "/tasks/"), 10, 64)
	task := Task{Tags: []string{}}
	if r.Method == "POST" || r.Method == "PUT" {
		if err := json.NewDecoder(r.Body).Decode(&task); err != nil {
			return 400, err.Error()
		}
	}
	lock.Lock()
	defer lock.Unlock()
	old, found := tasks[id]
	switch all := r.URL.Path == "/tasks"; {
	case r.Method == "GET" && all:
		list := []Task{}
		for _, each := range tasks {
			list = append(list, each)
		}
		sort.Slice(list, func(a, b int) bool { return list[a].ID < list[b].ID })
		return 200, list
	case r.Method == "POST" && all:
		lastID++
		task.ID = lastID
		tasks[lastID] = task
		return 201, task
	case r.Method == "GET" && found:
		return 200, old
	case r.Method == "PUT" && found:
		task.ID = id
		tasks[id] = task
		return 200, task
	case r.Method == "DELETE" && found:
		delete(tasks, id)
		return 204, nil
	}
	return 404, "there is no such task"
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening on", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, value := answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		json.NewEncoder(w).Encode(value)
	})))
}
