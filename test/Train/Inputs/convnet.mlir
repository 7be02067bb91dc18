qopt.observer @obs0 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs1 #qopt.spec<i8<-15:15>, axis = 0>
qopt.observer @obs2 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs3 #qopt.spec<i8<-15:15>, axis = 0>
qopt.observer @obs4 #qopt.spec<i8<-15:15>, axis = 0>
qopt.observer @obs5 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs6 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs7 #qopt.spec<i8<-15:15>, axis = 0>
qopt.observer @obs8 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs9 #qopt.spec<i8<-15:15>, axis = 0>
qopt.observer @obs10 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs11 #qopt.spec<u8<0:63>, method = moving_average>
qopt.observer @obs12 #qopt.spec<i8<-15:15>, axis = 1>
func.func @main(%v0: tensor<1x8x8x2xf32>) -> (tensor<1x3xf32>) {
  %v1 = qopt.fake_quant %v0, @obs0 : tensor<1x8x8x2xf32>
  %v2 = qopt.constant dense<"0x2a26be3e3cc1a3becdaae3be635ed93d962712bf737b97be25be79be034fdc3e47f0943e118413bf585115bef7f86abeaf126e3edf608cbe94f2c3bd534400bfdf1e13be3f8f2fbef21c7d392e2d0f3e1f56a13e63d1b5bd83d8a73e9d4808beb3bdf13d0f02b4be77872abfc07b32be8d2e48bf6da8dc3ce30267bf5b50d63c8e31083f535a38bbbfd1093ef0674abef15487be793ca5be2749473ffd6bfabdcc8099beb98f813edd08bdbe67d0f9be8b367dbf5b05fabdbd5d5e3e27ed1d3eea05e03ed6f2253dd3c7bcbe7310c7be7d536d3ebdae32bef80759bffacd62be775417bfdb08b1bf3a50533d4371c53d97b4dfbe837d2abf9bd6983d58b065be5f2f28bf672d0ebcbfaa91be9a89f93eb7a6953e0d4354be8b9edebe4fc612bf"> : tensor<4x3x3x2xf32>
  %v3 = qopt.fake_quant %v2, @obs1 : tensor<4x3x3x2xf32>
  %v4 = qopt.constant dense<"0x5beec0bd9f8b1f3ee3f1353fb7e0413e"> : tensor<4xf32>
  %v5 = qopt.conv %v1, %v3, %v4 {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>, groups = 1} : (tensor<1x8x8x2xf32>, tensor<4x3x3x2xf32>, tensor<4xf32>) -> tensor<1x8x8x4xf32>
  %v6 = qopt.elementwise relu %v5  : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>
  %v7 = qopt.fake_quant %v6, @obs2 : tensor<1x8x8x4xf32>
  %v8 = qopt.pool max %v7 {window = array<i64: 3, 3>, strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>} : (tensor<1x8x8x4xf32>) -> tensor<1x4x4x4xf32>
  %v9 = qopt.constant dense<"0x8028643efad769beed4c32bfba47413f078a90bfad7ee4bd5c61a73eec643b3e98f009bdea29b4bdd535733e7491c53e2b36d6bef494bd3dd8fb253feee0493f326f5cbe32e7e53d7b583fbf8fee503fc57d98be4fc3ca3ec0f1f9bd86ca803ebf569b3eae199bbeeb30c13e4bd6b8bde3cc60bea2db673ee700683f49e3b03d85c4843d6fc36f3f1f27b5bd36eca13ed6e2b0be08c775be0f1c09bee004fdbe27f01b3ea85e88befdb9673e0be1053fabf0debed3c010bd796415bdfdacefbee70ef9bd773c83bea3b5c83ec4b1a0bd9aaa65bdfa8a1f3e10e8e4be6d1171bec4d80b3e48ae38bf671c713e3699c4bd3dd108be489f153eb2daf73ed7ca8e3c395ea1be3e8d07be9a6b813e9d9b663f230093bd2b9b093f9e30103c081c86becb4504bf92ee283e5d32df3e42f7d1beae8dcabebcc2433c65cae03ccb3a823ebc909abd25ab6c3f65423b3fb726263f2ee7b6be08535fbec3ec773e96e53b3d8f3edcbe227cb93d0b07adbd0be9c43e3bd8bf3ed8497c3eda7dc93e13a9fdbe171cffbc58ceacbdd96391be63168e3ec74abfbde97592be45d69fbdf2ce583de393723ef5af1f3e9fabbc3e3253fb3e1e4796be531d72beb4811b3ee71b883e03e6da3d2bcf6cbebd9161bf71af1cbe6b01fc3e6041233f2308f03e26ebbabe38addf3d9af169bd249f813d66afc53e582df83bdc92c03d57d94c3ff67da93e071dc43d5387b3be160518bf40046a3fb73ca33d7dd5ec3edef84abe7bfce5be83ef933e4170a3be681d4cbeb3646abed2c2f23e01f30b3ef32214bf48041cbd8a36d6be81a90fbebc6c30bd92d6ee3da3fa573e3bae173f72c0dcbee8b3a2bed576bb3e8b2b4d3f8b84e5bcd6d2a43e4573f93dacf598bea4dc2e3f305adebd0691b2bd0704413eb7b1183e3998843b18e5203f78cf0a3f2e36c1be106fde3c035701bf2d0004bfba35cb3e2d8457be5be0d8be9f938dbe79d043bf69a6123f3b3dfebe637403bf00d1383f208981be"> : tensor<5x3x3x4xf32>
  %v10 = qopt.fake_quant %v9, @obs3 : tensor<5x3x3x4xf32>
  %v11 = qopt.constant dense<"0xffb443bf6fe0bebeeff0993f9da971bdafaec4bd"> : tensor<5xf32>
  %v12 = qopt.conv %v8, %v10, %v11 {strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>, groups = 1} : (tensor<1x4x4x4xf32>, tensor<5x3x3x4xf32>, tensor<5xf32>) -> tensor<1x2x2x5xf32>
  %v13 = qopt.constant dense<"0x6a7964be54d2af3ebd684e3e51f322bdf91f2c3ffcd10f3eac5386bf6fcdfa3d8adbfcbdf22922be5486233fab4d8d3eae60073ee8de4e3b67cb823fd4cfae3ddb9a80be418e08bec860d23dee888abe"> : tensor<5x1x1x4xf32>
  %v14 = qopt.fake_quant %v13, @obs4 : tensor<5x1x1x4xf32>
  %v15 = qopt.constant dense<"0x38ad3dbe78f52a3e27cba23ea372913ed76f2bbf"> : tensor<5xf32>
  %v16 = qopt.conv %v8, %v14, %v15 {strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 0>, groups = 1} : (tensor<1x4x4x4xf32>, tensor<5x1x1x4xf32>, tensor<5xf32>) -> tensor<1x2x2x5xf32>
  %v17 = qopt.fake_quant %v16, @obs5 : tensor<1x2x2x5xf32>
  %v18 = qopt.elementwise add %v12, %v17  : (tensor<1x2x2x5xf32>, tensor<1x2x2x5xf32>) -> tensor<1x2x2x5xf32>
  %v19 = qopt.elementwise relu %v18  : (tensor<1x2x2x5xf32>) -> tensor<1x2x2x5xf32>
  %v20 = qopt.fake_quant %v19, @obs6 : tensor<1x2x2x5xf32>
  %v21 = qopt.constant dense<"0x1ad10a3f4c2b353f2aa4aebe34d20bbf01388f3e3087a93e7bca503f5ebf983e1813463f5bbc41be071d073fcf3e863d3875373f80130f3eed56dabefbae953d8563d93e95365fbdc792ba3ed2f3bdbe05df1abfcb5b1d3d7f6e0ebe40087cbdbd49d93e41420a3f0fdc213edfe9f23cc3ecca3e4d3462be"> : tensor<6x1x1x5xf32>
  %v22 = qopt.fake_quant %v21, @obs7 : tensor<6x1x1x5xf32>
  %v23 = qopt.constant dense<"0xdbda4ebfefab10bf2f59253d2b61393e5981c4be9006c0bd"> : tensor<6xf32>
  %v24 = qopt.conv %v20, %v22, %v23 {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 0>, groups = 1} : (tensor<1x2x2x5xf32>, tensor<6x1x1x5xf32>, tensor<6xf32>) -> tensor<1x2x2x6xf32>
  %v25 = qopt.constant dense<"0x00000000"> : tensor<f32>
  %v26 = qopt.constant dense<"0x0000c040"> : tensor<f32>
  %v27 = qopt.elementwise clamp %v24, %v25, %v26  : (tensor<1x2x2x6xf32>, tensor<f32>, tensor<f32>) -> tensor<1x2x2x6xf32>
  %v28 = qopt.fake_quant %v27, @obs8 : tensor<1x2x2x6xf32>
  %v29 = qopt.constant dense<"0xca1c3bbedf43593ec25e603efc73153f0deaed3eab9763bd066fb2bee296483ff891c93d54b62fbf03a2063ef19cc0be513e41beabf004be67dde7bd908a733e734e6dbd3325acbe6ab4f8be49b58a3f2d31febeda20e3bd2fcbca3dcaa73c3ef5a3db3eaa84863ca809eebedea194bd07ebc2bed002533df75a0e3ffc3e16bfa8ef863ed23f063fd819eebed73f8fbeb5430fbe34ef8dbe4a62f33d6d19493e1e9f843e2357e13e1437373e0c820e3e5711d63e12d2683e8b96253e0a64873e97230ebf2f67183fb521ee3eed18e9bcaa0110bf9b5fb73e"> : tensor<6x3x3x1xf32>
  %v30 = qopt.fake_quant %v29, @obs9 : tensor<6x3x3x1xf32>
  %v31 = qopt.constant dense<"0x77ce03bfdd16cf3e00c46b3da52895be1f68143fc1ad353f"> : tensor<6xf32>
  %v32 = qopt.conv %v28, %v30, %v31 {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>, groups = 6} : (tensor<1x2x2x6xf32>, tensor<6x3x3x1xf32>, tensor<6xf32>) -> tensor<1x2x2x6xf32>
  %v33 = qopt.constant dense<"0x00000000"> : tensor<f32>
  %v34 = qopt.constant dense<"0x0000c040"> : tensor<f32>
  %v35 = qopt.elementwise clamp %v32, %v33, %v34  : (tensor<1x2x2x6xf32>, tensor<f32>, tensor<f32>) -> tensor<1x2x2x6xf32>
  %v36 = qopt.fake_quant %v35, @obs10 : tensor<1x2x2x6xf32>
  %v37 = qopt.reduce mean %v36 over [1, 2] : (tensor<1x2x2x6xf32>) -> tensor<1x1x1x6xf32>
  %v38 = qopt.reshape %v37 to [1, 6] : tensor<1x1x1x6xf32> to tensor<1x6xf32>
  %v39 = qopt.fake_quant %v38, @obs11 : tensor<1x6xf32>
  %v40 = qopt.constant dense<"0xdbd9c8be1b53c73c508dbf3c5f7ed93e7a8bd7bd7558aebd773e993e930cdcbcd17f05bf2b3e8ebd767e83be4226d8be565cc1bda0a74c3ed5f31a3d9faf31bfc143403e7f31b63d"> : tensor<6x3xf32>
  %v41 = qopt.fake_quant %v40, @obs12 : tensor<6x3xf32>
  %v42 = qopt.constant dense<"0x6190b43e4b6b05bfc6f08b3e"> : tensor<3xf32>
  %v43 = qopt.matmul %v39, %v41, %v42  : (tensor<1x6xf32>, tensor<6x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %v43 : tensor<1x3xf32>
}
