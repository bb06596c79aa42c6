# Put lexgate.toml in ./config, and give that to the container's user so that the console can save:
#   sudo chown -R 900 config
#   docker compose up -d
services:
  lexgate:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    command: ["run"]
    # Groups and the guards need each client's own address, which published ports can hide.
    network_mode: host
    environment:
      LEXGATE_CONFIG: /etc/lexgate/lexgate.toml
    volumes:
      - ./config:/etc/lexgate # the folder, since a file is saved by replacing it
      - state:/var/lib/lexgate
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s # open exchanges get 20 seconds to finish
    restart: unless-stopped

volumes:
  state:
