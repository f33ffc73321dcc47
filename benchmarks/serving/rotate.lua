-- For wrk: POSTs the lines of a file in turn, and prints the totals as JSON.
local requests, sent, threads = {}, 0, {}
refused = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, nil, body))
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

-- wrk's own count lets a redirect pass.
function response(status)
  if status < 200 or status > 299 then
    refused = refused + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failures = failures + thread:get("refused")
  end
  local totals = '{"requests": %d, "microseconds": %d, "failures": %d, "p99_microseconds": %d}'
  print(totals:format(summary.requests, summary.duration, failures, latency:percentile(99)))
end
