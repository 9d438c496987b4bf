/**
 * Vehicles keep the timetable, and people make the trips that `wayfolk serve gama` sends.
 * Start that command first, and then the experiment below.
 *
 * It is written for both GAMA 2025.06 and 2026.06. They declare an action without arguments in different
 * ways, so every action here takes one.
 */
model wayfolk

global {
	file routes_file <- shape_file("../includes/routes.shp");
	file stops_file <- shape_file("../includes/stops.shp");
	file trips_file <- json_file("../includes/trip_info.json");
	geometry shape <- envelope(routes_file);

	date starting_date <- date([2025, 3, 3, 3, 30, 0]);
	float step <- 10 #s;
	int first_midnight <- 1740960000;
	// Seconds since the first midnight.
	int clock_s -> 12600 + int(time);
	int stamp -> first_midnight + clock_s;

	list<map<string, unknown>> trips;
	map<string, unknown> days_of_service;
	map<string, transit_line> line_by_shape;
	map<string, person> person_by_id;
	list<map<string, unknown>> outbox;
	int day_number <- 0;
	int next_trip <- 0;

	init {
		map<string, unknown> info <- map<string, unknown>(trips_file.contents);
		trips <- list<map<string, unknown>>(info["trip_list"]);
		days_of_service <- map<string, unknown>(map(info["calendar"])["data"]);
		// Attributes are filled from the columns of the same name.
		create transit_line from: routes_file;
		create transit_stop from: stops_file;
		line_by_shape <- transit_line as_map (each.shape_id::each);
		create caller {
			do connect(to: "http://localhost", protocol: "http", port: 8002, raw: true);
		}
		create listener {
			do connect(protocol: "websocket_server", port: 3001, with_name: name, raw: true);
		}
	}

	point point_of (map position) {
		return point(to_GAMA_CRS({float(position["lon"]), float(position["lat"])}, "EPSG:4326"));
	}

	map position_of (point spot) {
		point degrees <- point(spot CRS_transform "EPSG:4326");
		return ["lon"::degrees.x, "lat"::degrees.y];
	}

	reflex start_vehicles {
		loop while: next_trip < length(trips) {
			map<string, unknown> trip <- trips[next_trip];
			list<list<int>> stop_times <- list<list<int>>(trip["stop_times"]);
			if (86400 * day_number + stop_times[0][1] > clock_s) {
				break;
			}
			next_trip <- next_trip + 1;
			int mask <- int(days_of_service[string(trip["service_id"])]);
			if (day_number < 31 and !even(mask div int(2 ^ day_number))) {
				create vehicle {
					its_line <- line_by_shape[string(trip["shape_id"])];
					route_id <- string(trip["route_id"]);
					calls <- stop_times;
					vertices <- [0] + list<int>(trip["shape_segments"]);
					midnight_s <- 86400 * day_number;
				}
			}
		}
		if (clock_s >= 86400 * (day_number + 1)) {
			day_number <- day_number + 1;
			next_trip <- 0;
		}
	}
}

species transit_line {
	string shape_id;
	rgb color;

	aspect default {
		draw shape color: color width: 2;
	}
}

species transit_stop {
	aspect default {
		draw circle(15) color: #gray;
	}
}

species vehicle {
	transit_line its_line;
	string route_id;
	list<list<int>> calls;
	list<int> vertices;
	int midnight_s;
	int next_call <- 0;

	reflex drive {
		list<point> way <- its_line.shape.points;
		int now_s <- clock_s - midnight_s;
		// Calls are made one by one, so that none is passed between two steps.
		loop while: next_call < length(calls) and calls[next_call][1] <= now_s {
			location <- way[vertices[next_call]];
			ask person where (each.aboard = self or each.is_waiting) {
				do meet(myself);
			}
			next_call <- next_call + 1;
		}
		if (next_call >= length(calls)) {
			ask person where (each.aboard = self) {
				do alight(myself);
			}
			do die();
		} else if (next_call > 0) {
			int left_s <- calls[next_call - 1][1];
			float share <- min(1.0, (now_s - left_s) / max(1, calls[next_call][0] - left_s));
			location <- way[vertices[next_call - 1] + int(share * (vertices[next_call] - vertices[next_call - 1]))];
		}
	}

	aspect default {
		draw square(60) color: its_line.color border: #black;
	}
}

species person skills: [moving] {
	string person_id;
	bool is_followed;
	string move_id;
	int leave_at;
	int leg_began;
	list<map> legs;
	point goal;
	vehicle aboard;
	bool is_waiting -> !empty(legs) and stamp >= leave_at and aboard = nil and !bool(legs[0]["is_transfer"]);

	action take (map trip) {
		map its_plan <- map(trip["plan"]);
		move_id <- string(trip["move_id"]);
		leave_at <- int(trip["expected_arrive_at"]) - int(trip["prepare_before_seconds"]);
		location <- world.point_of(map(its_plan["start_location"]));
		legs <- list<map>(its_plan["legs"]);
		aboard <- nil;
		do begin_leg(max(stamp, leave_at));
	}

	action begin_leg (int begins_at) {
		leg_began <- begins_at;
		if (empty(legs)) {
			do report("arrival", ["arrive_at"::stamp]);
		} else {
			goal <- world.point_of(map(legs[0]["end_location"]));
		}
	}

	action end_leg (string kind, map details) {
		do report(kind, details);
		location <- goal;
		legs[] >- 0;
		do begin_leg(stamp);
	}

	reflex walk when: !empty(legs) and stamp >= leave_at and bool(legs[0]["is_transfer"]) {
		do goto(target: goal, speed: 2 #m / #s);
		if (location distance_to goal < 15 #m) {
			do end_leg("transfer", map([]));
		}
	}

	reflex ride when: aboard != nil {
		location <- aboard.location;
	}

	action meet (vehicle it) {
		map leg <- legs[0];
		if (aboard = it) {
			if (it.location distance_to goal < 25 #m) {
				do alight(it);
			}
		} else if (
			string(leg["transit_route"]) = it.route_id
			and (list<string>(leg["shape_id"]) contains it.its_line.shape_id)
			and it.location distance_to location < 25 #m
		) {
			aboard <- it;
			do report("wait_in_stop", ["stop_name"::map(leg["start_location"])["stop"], "by_vehicle_route_id"::it.route_id]);
		}
	}

	action alight (vehicle it) {
		string boarded_at <- string(map(legs[0]["start_location"])["stop"]);
		aboard <- nil;
		do end_leg("transit", ["departure_stop_name"::boarded_at, "by_vehicle_route_id"::it.route_id]);
	}

	action report (string kind, map details) {
		map facts <- ["type"::kind, "timestamp"::stamp, "activity_id"::move_id, "duration"::max(0, stamp - leg_began)];
		outbox << [
			"person_id"::person_id,
			"activity_id"::move_id,
			"timestamp"::stamp,
			"location"::world.position_of(location),
			"env_ob_code"::kind,
			"data"::(facts + details)
		];
	}

	aspect default {
		draw circle(is_followed ? 60 : 25) color: is_followed ? #red : #blue;
	}
}

species listener skills: [network] {
	string client;

	reflex receive {
		loop while: has_more_message() {
			message letter <- fetch_message();
			client <- string(letter.sender);
			map frame <- map(from_json(string(letter.contents)));
			if (frame["topic"] = "action/data") {
				map payload <- map(frame["payload"]);
				person who <- person_by_id[string(payload["person_id"])];
				if (who != nil) {
					ask who {
						do take(map(payload["action"]));
					}
				}
			}
		}
	}

	reflex tell when: client != nil and !empty(outbox) {
		loop observation over: outbox {
			do send(to: client, contents: to_json(["topic"::"observation/data", "payload"::observation]));
		}
		outbox <- [];
	}
}

species caller skills: [network] {
	action post (string route, map body) {
		do send(to: route, contents: ["POST", to_json(body), ["Content-Type"::"application/json"]]);
	}

	reflex introduce when: cycle = 1 {
		do post("/init", ["timestamp"::stamp]);
	}

	// The simulation stands still until this is answered.
	reflex synchronise when: cycle > 1 and clock_s mod 900 = 0 {
		list<person> idle <- person where (clock_s mod 3600 = 1800 and empty(each.legs));
		list listed <- idle collect (["person_id"::each.person_id, "location"::world.position_of(each.location)]);
		do post("/sync", ["timestamp"::stamp, "idle_people"::listed]);
	}

	reflex read_replies {
		loop while: has_more_message() {
			message letter <- fetch_message();
			map answer <- map(from_json(string(map(letter.contents)["BODY"])));
			if (!bool(answer["success"])) {
				write "Wayfolk says: " + answer["error"];
			} else if (answer["message_type"] = "ag_world_init") {
				loop entry over: list<map>(map(answer["data"])["people"]) {
					create person {
						person_id <- string(entry["person_id"]);
						is_followed <- bool(entry["is_llm_based"]);
						location <- world.point_of(map(entry["location"]));
						person_by_id[person_id] <- self;
					}
				}
			}
		}
	}
}

experiment town {
	output {
		display town_map {
			species transit_line refresh: false;
			species transit_stop refresh: false;
			species vehicle;
			species person;
		}
	}
}
