package learn

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"roster/internal/learn/experiments"
)

// runExperiment takes the controls' values from the query.
func (s *Site) runExperiment(w http.ResponseWriter, r *http.Request) {
	experiment, err := experiments.Find(r.PathValue("experiment"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	settings := experiments.Settings{}
	for name, values := range r.URL.Query() {
		if settings[name], err = strconv.Atoi(values[0]); err != nil {
			http.Error(w, fmt.Sprintf("%s must be a whole number", name), http.StatusUnprocessableEntity)
			return
		}
	}
	select {
	case s.running <- struct{}{}:
		defer func() { <-s.running }()
	case <-r.Context().Done():
		return
	}
	result, err := experiment.Run(r.Context(), settings)
	if _, refused := errors.AsType[experiments.SettingError](err); refused {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	answer(w, result, err)
}

func (s *Site) showBoard(w http.ResponseWriter, r *http.Request) {
	state, err := s.board.State(r.Context())
	answer(w, state, err)
}

func (s *Site) actOnBoard(w http.ResponseWriter, r *http.Request) {
	switch r.PathValue("action") {
	case "pause":
		s.board.Pause(true)
	case "resume":
		s.board.Pause(false)
	case "sign-up":
		s.board.SignUpSample(r.Context())
	case "wipe":
		if err := s.board.Wipe(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	default:
		http.NotFound(w, r)
		return
	}
	s.showBoard(w, r)
}

func answer[Body any](w http.ResponseWriter, body Body, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the reader has gone
}
