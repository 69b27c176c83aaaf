-- Extends the leases of flights that are still under way.
-- Input: now, lease, flights: a list of {handler, host, token}

for _, flight in ipairs(input.flights) do
  local lease = key('flight', flight.handler .. ':' .. flight.host)
  if redis.call('GET', lease) == flight.token then
    redis.call('PEXPIRE', lease, input.lease)
    redis.call('ZADD', key('due', flight.handler), input.now + input.lease, flight.host)
  end
end
