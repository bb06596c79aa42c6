# Lexgate behind HAProxy, with a PostgreSQL that you run. docs/scaling.md says what to change first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lexgate
data:
  # A pod cannot write this. The console offers the changed file, to put here.
  lexgate.toml: |
    [proxy]
    listen = "0.0.0.0:8080"
    balancers = ["10.244.0.0/16"]   # the pods' network; the policy below admits only HAProxy's
    [journal]
    database = "postgresql://lexgate@postgresql/lexgate"
    [metrics]
    listen = "0.0.0.0:9480"
    [categories.adult]              # By Université Toulouse Capitole, CC BY-SA 4.0.
    lists = ["https://dsi.ut-capitole.fr/blacklists/download/adult.tar.gz"]
    always_block = true
  haproxy.cfg: |
    global
        maxconn 9000
    resolvers cluster
        parse-resolv-conf
        accepted_payload_size 8192
    defaults
        mode tcp
        timeout connect 2s
        timeout client 10m
        timeout server 10m
        retries 3
        option redispatch 1
    frontend browsers
        bind :8080
        default_backend lexgate
    backend lexgate
        balance leastconn
        option httpchk GET /health
        server-template pod 32 "lexgate.${NAMESPACE}.svc.cluster.local:8080" resolvers cluster init-addr none send-proxy-v2 check port 9480 inter 1s fall 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lexgate
spec:
  replicas: 2
  selector:
    matchLabels: {app: lexgate}
  template:
    metadata:
      labels: {app: lexgate}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 900
        fsGroup: 900
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: prepare
          image: &image lexgate:0.1.0
          command: [sh, -ec]
          args:
            - |
              install -D -m 600 /secret/mitmproxy-ca.pem /var/lib/lexgate/ca/mitmproxy-ca.pem
              install -m 600 /secret/console-password /var/lib/lexgate/
              lexgate lists
          env: &settings
            - {name: LEXGATE_CONFIG, value: /etc/lexgate/lexgate.toml}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: lexgate, key: database-password}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - &config {name: config, mountPath: /etc/lexgate}
            - &state {name: state, mountPath: /var/lib/lexgate}
            - &scratch {name: scratch, mountPath: /tmp}
            - {name: secret, mountPath: /secret}
      containers:
        - name: lexgate
          image: *image
          args: [run, --workers, "2"]
          env: *settings
          ports:
            - {name: proxy, containerPort: 8080}
            - {name: metrics, containerPort: 9480}
          readinessProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /health, port: metrics}
            initialDelaySeconds: 30
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext: *confined
          volumeMounts: [*config, *state, *scratch]
        - name: lists
          image: *image
          command: [sh, -c, 'trap exit TERM; while sleep 86400 & wait $!; do lexgate lists; done']
          env: *settings
          securityContext: *confined
          volumeMounts: [*config, *state, *scratch]
      volumes:
        - {name: config, configMap: {name: lexgate}}
        - {name: secret, secret: {secretName: lexgate}}
        - {name: state, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: lexgate
spec:
  clusterIP: None
  selector: {app: lexgate}
  ports:
    - {name: proxy, port: 8080}
    - {name: metrics, port: 9480}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lexgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: lexgate}
---
# Any pod that reached port 8080 could claim any client's address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lexgate
spec:
  podSelector:
    matchLabels: {app: lexgate}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: lexgate-balancer}
      ports: [{port: 8080}]
    - ports: [{port: 9480}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 5432}]
    # Browsers must not reach the cluster's own services through the proxy.
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [10.244.0.0/16, 169.254.0.0/16]}
      ports: [{port: 80}, {port: 443}, {port: 8443}, {port: 465}, {port: 587}]  # the last two for e-mail
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lexgate-balancer
spec:
  replicas: 2
  selector:
    matchLabels: {app: lexgate-balancer}
  template:
    metadata:
      labels: {app: lexgate-balancer}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: haproxy
          image: haproxy:3.2
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          readinessProbe:
            tcpSocket: {port: 8080}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy}
      volumes:
        - {name: config, configMap: {name: lexgate}}
---
apiVersion: v1
kind: Service
metadata:
  name: lexgate-balancer
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # Otherwise HAProxy sees a node's address, not the client's.
  loadBalancerSourceRanges: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]
  selector: {app: lexgate-balancer}
  ports:
    - {name: proxy, port: 8080}
